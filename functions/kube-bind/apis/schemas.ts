import * as z from 'zod';
import { fields } from '../../../shared/index.ts';
import { conditions, informerScope, isolation, permissionClaims, resources } from './fields.ts';

export const exportRequestSpec = z
  .object({
    resources: fields.immutable(resources),
    permissionClaims,
    namespaces: z
      .array(z.object({ name: z.string().describe("The namespace's name on the consumer.") }))
      .optional()
      .describe('Namespaces to create on both sides.'),
    schemaUpdatePolicy: z
      .enum(['Never', 'Always'])
      .default('Never')
      .describe('Whether later changes to the CRDs reach the consumer.'),
    parameters: fields.embedded.optional().describe("Free-form data for the provider's own tools."),
  })
  .describe('Asks for APIs to be exported to the consumer that has this namespace.');
export type ExportRequestSpec = z.infer<typeof exportRequestSpec>;

export const exportRequestStatus = z
  .object({
    phase: z.enum(['Pending', 'Failed', 'Succeeded']).optional().describe('Failed and Succeeded are final.'),
    terminalMessage: z.string().optional().describe('Why the request failed.'),
    conditions,
  })
  .describe('How the request stands.');
export type ExportRequestStatus = z.infer<typeof exportRequestStatus>;

export const exportSpec = z
  .object({
    resources,
    permissionClaims,
    informerScope: informerScope.describe('Whether the konnector watches the cluster or each namespace.'),
    isolation: isolation.optional().describe("How consumers' cluster-scoped objects are kept apart."),
    clusterScopedIsolation: isolation.optional().describe('The earlier name of isolation.'),
  })
  .describe('The APIs that the consumer that has this namespace may use.');
export type ExportSpec = z.infer<typeof exportSpec>;

export const exportStatus = z.object({ conditions }).describe('How the export stands on both sides.');
export type ExportStatus = z.infer<typeof exportStatus>;

export const serviceNamespaceSpec = z
  .object({})
  .describe("Empty. The object's name is that of the namespace on the consumer.");

export const serviceNamespaceStatus = z
  .object({ namespace: z.string().optional().describe('The namespace on the provider.') })
  .describe("Where the consumer's objects go.");
export type ServiceNamespaceStatus = z.infer<typeof serviceNamespaceStatus>;

export const clusterBindingSpec = z
  .object({
    providerPrettyName: z.string().describe('What the consumer sees this provider called.'),
    kubeconfigSecretRef: z
      .object({
        name: z.string().describe('Name of a Secret in this namespace.'),
        key: z.string().describe('The entry in that Secret.'),
      })
      .describe('Where the konnector finds its current kubeconfig.'),
    serviceProviderSpec: fields.embedded.optional().describe("Free-form data for the provider's own tools."),
  })
  .describe("A consumer cluster's link to this provider. Its name is always cluster.");
export type ClusterBindingSpec = z.infer<typeof clusterBindingSpec>;

export const clusterBindingStatus = z
  .object({
    lastHeartbeatTime: fields.time.optional().describe('When the konnector last reported.'),
    heartbeatInterval: z.string().optional().describe('How often it promises to report, such as 5m0s.'),
    konnectorVersion: z.string().optional().describe("The konnector's version."),
    consumerSecretRef: z
      .object({
        name: z.string().describe("The Secret's name."),
        namespace: z.string().describe('Its namespace.'),
      })
      .optional()
      .describe("The consumer's copy of the kubeconfig."),
    conditions,
  })
  .describe('What the konnector reports, and the health that follows from it.');
export type ClusterBindingStatus = z.infer<typeof clusterBindingStatus>;
