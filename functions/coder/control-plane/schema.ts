import * as z from 'zod';
import { fields } from '../../../shared/index.ts';
import {
  optionalText,
  secretKeyRef,
  serviceField,
  workloadFields,
  workloadStatus,
} from '../common/fields.ts';
import { ENV_FROM_RULE, SPEC_RULES } from './rules.ts';

const flag = (description: string) => z.boolean().optional().describe(description);
const count = (description: string) => fields.int32.optional().describe(description);
const names = (description: string) => z.array(z.string()).optional().describe(description);
const passedThrough = (description: string) => z.array(fields.embedded).optional().describe(description);
const group = <Shape extends z.ZodRawShape>(description: string, shape: Shape) =>
  z.object(shape).optional().describe(description);

/** These change nothing about the control plane itself, also in the Go operator. */
const forKind = (kind: string) =>
  fields.embedded.optional().describe(`Settings for ${kind} objects, which Outboard does not reconcile.`);

const probe = (description: string) =>
  group(description, {
    enabled: flag('Whether the container has this probe.'),
    initialDelaySeconds: count('Wait before the first check. The default is 0.'),
    periodSeconds: count('Time between checks. The default is 10.'),
    timeoutSeconds: count('Time limit of a check. The default is 1.'),
    successThreshold: count('Good checks in a row that count as success. The default is 1.'),
    failureThreshold: count('Bad checks in a row that count as failure. The default is 3.'),
  });

const hosts = {
  host: z.string().describe("Coder's host name."),
  wildcardHost: optionalText('The wildcard host name of workspace apps.'),
};

const expose = group('A way in from outside the cluster: ingress or gateway, not both.', {
  ingress: group('An Ingress.', {
    className: optionalText('Its IngressClass.'),
    ...hosts,
    annotations: fields.stringMap.optional().describe('Its annotations.'),
    tls: group('Certificates that the ingress controller serves.', {
      secretName: optionalText('The TLS Secret for host.'),
      wildcardSecretName: optionalText('The TLS Secret for wildcardHost.'),
    }),
  }),
  gateway: group('An HTTPRoute of the Gateway API.', {
    ...hosts,
    parentRefs: z
      .array(
        z.object({
          name: z.string().describe('Name of a Gateway.'),
          namespace: optionalText('Its namespace.'),
          sectionName: optionalText('One of its listeners.'),
        }),
      )
      .min(1)
      .describe('The Gateways to attach to.'),
  }),
});

const source = (what: string) =>
  z
    .looseObject({
      name: optionalText(`Name of the ${what}.`),
      optional: flag('Whether pods may start without it.'),
    })
    .optional()
    .describe(`A ${what} whose entries become variables.`);

const envFromSource = z.looseObject({
  prefix: optionalText('Put before the name of each variable.'),
  configMapRef: source('ConfigMap'),
  secretRef: source('Secret'),
});

export const spec = fields.withRules(
  z
    .object({
      image: optionalText('Container image. The default is ghcr.io/coder/coder:latest.'),
      ...workloadFields,
      envFrom: fields
        .withRules(z.array(envFromSource), ENV_FROM_RULE)
        .optional()
        .describe('ConfigMaps and Secrets to take variables from.'),
      envUseClusterAccessURL: flag(
        "Whether an unset CODER_ACCESS_URL becomes the Service's URL. On by default.",
      ),
      database: group("Coder's PostgreSQL database.", {
        connectionSecretRef: secretKeyRef.describe(
          'The entry that holds its URL. Both name and key are needed, and extraEnv must not set CODER_PG_CONNECTION_URL.',
        ),
      }),
      service: serviceField,
      expose,
      operatorAccess: group("The owner token that is written to Coder's database for automation.", {
        disabled: flag('Revokes the token and deletes its Secret.'),
        generatedTokenSecretName: optionalText(
          'The Secret that keeps it. The default is NAME-operator-token.',
        ),
      }),
      licenseSecretRef: secretKeyRef
        .optional()
        .describe('A licence to keep uploaded, by default under `license`.'),
      serviceAccount: group("The account that Coder's pods run as.", {
        disableCreate: flag('Use an account that exists.'),
        name: optionalText("Its name. The default is this object's name."),
        labels: fields.stringMap.optional().describe('Its labels.'),
        annotations: fields.stringMap.optional().describe('Its annotations.'),
      }),
      rbac: group("That account's permissions to run workspaces.", {
        workspacePerms: flag('Whether it gets any. On by default.'),
        enableDeployments: flag(
          'Whether they cover Deployments, beside pods and volume claims. On by default.',
        ),
        extraRules: passedThrough('More RBAC rules. Outboard can grant only permissions that it holds.'),
        workspaceNamespaces: names('Other namespaces where it gets them, if the installer allows.'),
      }),
      readinessProbe: probe('The readiness probe on /healthz. On by default.'),
      livenessProbe: probe('The liveness probe on /healthz. Off by default.'),
      tls: group('TLS served by Coder itself.', {
        secretNames: names('TLS Secrets to serve. TLS is on when there is one.'),
        operatorAccess: group('Has Outboard call Coder over verified TLS, and never on the plain port.', {
          caBundleRef: group("The authorities to trust. The default is the system's.", {
            name: z.string().describe('Name of a ConfigMap in the same namespace.'),
            key: z.string().describe('Entry that holds the PEM certificates.'),
          }),
          serverName: optionalText("The name that the certificate must cover. The default is the Service's."),
        }),
      }),
      certs: group('Certificate authorities for Coder to trust.', {
        secrets: z
          .array(secretKeyRef.extend({ key: z.string().describe('Entry that holds the certificate.') }))
          .optional()
          .describe('Each is mounted in /etc/ssl/certs.'),
      }),
      resources: fields.resources.optional().describe('Requests and limits of the container.'),
      securityContext: fields.embedded.optional().describe('Security context of the container.'),
      volumeMounts: passedThrough('More mounts of the container.'),
      podSecurityContext: fields.embedded.optional().describe('Security context of the pods.'),
      volumes: passedThrough('More volumes of the pods.'),
      nodeSelector: fields.stringMap.optional().describe('Labels that a node must have.'),
      tolerations: passedThrough('Tolerations of the pods.'),
      affinity: fields.embedded.optional().describe('Affinity of the pods.'),
      topologySpreadConstraints: passedThrough('How the pods are spread.'),
      aiGateway: forKind('CoderAIGatewayKey'),
      mcpServers: forKind('CoderMCPServer'),
      templateTests: forKind('CoderTemplateTest'),
      workspacePools: forKind('CoderWorkspacePool'),
    })
    .describe('A Coder server.'),
  ...SPEC_RULES,
);
export type Spec = z.infer<typeof spec>;

export const status = z
  .object({
    ...workloadStatus,
    conditions: fields.conditions,
    url: optionalText("Coder's URL inside the cluster."),
    operatorAccessReady: flag('Whether the operator token can be used.'),
    operatorTokenSecretRef: secretKeyRef.optional().describe('Where the operator token is kept.'),
    operatorTokenDatabaseHash: optionalText('Kept for the Go operator, which writes it.'),
    licenseLastApplied: fields.time.optional().describe('When the licence was uploaded.'),
    licenseLastAppliedHash: optionalText('SHA-256 of that licence.'),
    licenseTier: optionalText('none, trial, enterprise, premium or unknown.'),
    entitlementsLastChecked: fields.time
      .optional()
      .describe('When Coder was last asked for its entitlements.'),
    externalProvisionerDaemonsEntitlement: optionalText('entitled, grace_period, not_entitled or unknown.'),
  })
  .describe('What the last pass found.');
export type Status = z.infer<typeof status>;
