import { rootCertificates } from 'node:tls';
import { describe, expect, it } from 'vitest';
import { certificatesIn } from '../../../functions/coder/api/plane-client.ts';
import { routeTo } from '../../../functions/coder/common/reach.ts';
import { tokenNameOf } from '../../../functions/coder/control-plane/database.ts';
import { controlPlane } from '../../../functions/coder/control-plane/declaration.ts';
import { httpRouteFor, ingressFor } from '../../../functions/coder/control-plane/exposure.ts';
import { identityOf } from '../../../functions/coder/control-plane/license.ts';
import { deploymentFor, serviceFor, urlOf } from '../../../functions/coder/control-plane/manifests.ts';
import { authoritiesOf, volumeName } from '../../../functions/coder/control-plane/mounts.ts';
import { tierOf } from '../../../functions/coder/control-plane/tier.ts';
import { problemIn } from '../../../functions/coder/control-plane/validate.ts';
import { rightsFor } from '../../../functions/coder/control-plane/workspace-rbac.ts';
import { parseDatabaseUrl } from '../../../functions/coder/postgres/url.ts';
import { workspaceProxy } from '../../../functions/coder/workspace-proxy/declaration.ts';
import { deploymentFor as proxyDeploymentFor } from '../../../functions/coder/workspace-proxy/manifests.ts';
import { generatedRefOf, workloadNameOf } from '../../../functions/coder/workspace-proxy/wanted.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { crdOf } from '../../../infra/manifests/crds.ts';
import { rulesOf } from '../../../infra/manifests/rbac.ts';
import { unseal } from '../../../shared/util/secret.ts';
import { hasUpstream, upstream } from '../../support/upstream.ts';

const object = (spec) => ({ metadata: { name: 'main', namespace: 'coder', uid: 'uid' }, spec });
const labels = (name) => ({
  'app.kubernetes.io/name': name,
  'app.kubernetes.io/instance': 'main',
  'app.kubernetes.io/managed-by': 'coder-k8s',
});

describe('names that the Go operator also uses', () => {
  it('pins the hashed ones', () => {
    const { role, binding } = rightsFor(object({}));
    expect([role.metadata.name, binding.metadata.name]).toEqual([
      'main-898cf05f-workspace-perms',
      'main-898cf05f',
    ]);
    expect(tokenNameOf({ namespace: 'coder', name: 'main' })).toBe('coder-k8s-operator-444e5b16f020f3df');
    expect(volumeName('tls', 'wild.example.org')).toBe('tls-wild-example-org-a2e1721e');
    expect(workloadNameOf('build-farm-for-the-payments-platform-team-in-europe-west-zone-three')).toBe(
      'wsproxy-build-farm-for-the-payments-platform-team-in-e-461e8919',
    );
  });

  it('keeps long ones legal', () => {
    const { role } = rightsFor(object({ serviceAccount: { name: `${'a'.repeat(227)}.${'b'.repeat(25)}` } }));
    expect(role.metadata.name).toBe(`${'a'.repeat(227)}-898cf05f-workspace-perms`);
    expect(volumeName('ca-cert', 'c'.repeat(80))).toHaveLength(63);
    expect(generatedRefOf('p'.repeat(250), {}).name).toHaveLength(253);
  });

  it('gives each certificate authority a file of its own', () => {
    const secrets = ['a/x', 'a/y.crt', 'a/x', 'a-x/k', ' b.crt /k']
      .map((each) => each.split('/'))
      .map(([name, key]) => ({ name, key }));
    const files = authoritiesOf({ certs: { secrets } }).map(({ path }) =>
      path.replace('/etc/ssl/certs/', ''),
    );
    expect(files).toEqual(['a-x.crt', 'a-y.crt', 'a-x-2.crt', 'b.crt']);
  });
});

describe("the control plane's children", () => {
  const passedToPod = {
    imagePullSecrets: [{ name: 'pull' }],
    nodeSelector: { pool: 'a' },
    tolerations: [{ operator: 'Exists' }],
    affinity: { nodeAffinity: {} },
    topologySpreadConstraints: [{ maxSkew: 1 }],
  };
  const passedToContainer = {
    envFrom: [{ secretRef: { name: 'env' } }],
    resources: { limits: { cpu: '1' } },
    securityContext: { runAsUser: 1000 },
  };

  it('pins the pod template, since any change restarts every Coder', () => {
    const spec = controlPlane.spec.parse({
      ...passedToPod,
      ...passedToContainer,
      podSecurityContext: { fsGroup: 1000 },
      serviceAccount: { name: 'runner' },
      tls: { secretNames: [' one ', 'two', 'one'] },
      certs: { secrets: [{ name: 'corp', key: 'ca.pem' }] },
      volumes: [{ name: 'scratch', emptyDir: {} }],
      volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
      extraArgs: ['--verbose'],
      extraEnv: [{ name: 'A', value: 'b' }],
      livenessProbe: { enabled: true, initialDelaySeconds: 5, failureThreshold: 9 },
    });
    const httpGet = { path: '/healthz', port: 'http', scheme: 'HTTP' };
    const probe = { httpGet, periodSeconds: 10, timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3 };

    expect(deploymentFor(object(spec), { setAccessUrl: true }).spec.template).toEqual({
      metadata: { labels: labels('coder-control-plane') },
      spec: {
        ...passedToPod,
        serviceAccountName: 'runner',
        securityContext: { fsGroup: 1000 },
        volumes: [
          { name: 'tls-one', secret: { secretName: 'one' } },
          { name: 'tls-two', secret: { secretName: 'two' } },
          { name: 'ca-cert-corp', secret: { secretName: 'corp' } },
          { name: 'scratch', emptyDir: {} },
        ],
        containers: [
          {
            ...passedToContainer,
            name: 'coder',
            image: 'ghcr.io/coder/coder:latest',
            args: ['--http-address=0.0.0.0:8080', '--verbose'],
            env: [
              {
                name: 'KUBE_POD_IP',
                valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'status.podIP' } },
              },
              { name: 'CODER_DERP_SERVER_RELAY_URL', value: 'http://$(KUBE_POD_IP):8080' },
              { name: 'CODER_ACCESS_URL', value: 'https://main.coder.svc.cluster.local' },
              { name: 'CODER_TLS_ENABLE', value: 'true' },
              { name: 'CODER_TLS_ADDRESS', value: '0.0.0.0:8443' },
              {
                name: 'CODER_TLS_CERT_FILE',
                value: '/etc/ssl/certs/coder/one/tls.crt,/etc/ssl/certs/coder/two/tls.crt',
              },
              {
                name: 'CODER_TLS_KEY_FILE',
                value: '/etc/ssl/certs/coder/one/tls.key,/etc/ssl/certs/coder/two/tls.key',
              },
              { name: 'A', value: 'b' },
            ],
            ports: [
              { name: 'http', containerPort: 8080, protocol: 'TCP' },
              { name: 'https', containerPort: 8443, protocol: 'TCP' },
            ],
            volumeMounts: [
              { name: 'tls-one', mountPath: '/etc/ssl/certs/coder/one', readOnly: true },
              { name: 'tls-two', mountPath: '/etc/ssl/certs/coder/two', readOnly: true },
              {
                name: 'ca-cert-corp',
                mountPath: '/etc/ssl/certs/corp.crt',
                subPath: 'ca.pem',
                readOnly: true,
              },
              { name: 'scratch', mountPath: '/scratch' },
            ],
            readinessProbe: probe,
            livenessProbe: { ...probe, initialDelaySeconds: 5, failureThreshold: 9 },
          },
        ],
      },
    });
  });

  it.each([
    [undefined, false, 'http 80 8080', 'http://H:80', 'http://H'],
    [443, false, 'http 443 8080', 'http://H:443', 'http://H:443'],
    [8000, true, 'http 8000 8080,https 443 8443', 'https://H:443', 'https://H'],
    [443, true, 'https 443 8443,http 80 8080', 'https://H:443', 'https://H'],
  ])('lays out port %s with TLS %s', (port, tls, ports, url, accessUrl) => {
    const plane = object({ service: { port }, tls: { secretNames: tls ? ['t'] : [] } });
    const { env } = deploymentFor(plane, { setAccessUrl: true }).spec.template.spec.containers[0];

    expect(
      serviceFor(plane)
        .spec.ports.map((each) => `${each.name} ${each.port} ${each.targetPort}`)
        .join(),
    ).toBe(ports);
    expect([urlOf(plane), env[2].value]).toEqual(
      [url, accessUrl].map((each) => each.replace('H', 'main.coder.svc.cluster.local')),
    );
  });

  it('puts the URL of spec.database where the Go operator does, and nothing for the settings of other kinds', () => {
    const spec = controlPlane.spec.parse({
      database: { connectionSecretRef: { name: 'db', key: 'uri' } },
      extraEnv: [{ name: 'A', value: 'b' }],
    });
    const others = {
      aiGateway: { allowKeys: true },
      mcpServers: { organizations: ['a'] },
      templateTests: {},
      workspacePools: {},
    };
    const withOthers = controlPlane.spec.parse({ ...spec, ...others });

    const deployment = deploymentFor(object(spec), { setAccessUrl: true });

    expect(deployment.spec.template.spec.containers[0].env.slice(3)).toEqual([
      { name: 'CODER_PG_CONNECTION_URL', valueFrom: { secretKeyRef: { name: 'db', key: 'uri' } } },
      { name: 'A', value: 'b' },
    ]);
    expect(withOthers).toMatchObject(others);
    expect(deploymentFor(object(withOthers), { setAccessUrl: true })).toEqual(deployment);
  });

  it('exposes the plain port', () => {
    const base = { service: { port: 443 }, tls: { secretNames: ['t'] } };
    const hosts = { host: ' c.test ', wildcardHost: '*.c.test' };
    const ingress = { ...hosts, className: 'nginx', tls: { wildcardSecretName: 'wild' } };
    const paths = [
      { path: '/', pathType: 'Prefix', backend: { service: { name: 'main', port: { number: 80 } } } },
    ];
    const parentRefs = [{ name: 'edge', namespace: 'infra', sectionName: 'https' }];

    expect(ingressFor(object({ ...base, expose: { ingress } })).spec).toEqual({
      ingressClassName: 'nginx',
      rules: ['c.test', '*.c.test'].map((host) => ({ host, http: { paths } })),
      tls: [{ secretName: 'wild', hosts: ['*.c.test'] }],
    });
    expect(httpRouteFor(object({ ...base, expose: { gateway: { ...hosts, parentRefs } } })).spec).toEqual({
      parentRefs,
      hostnames: ['c.test', '*.c.test'],
      rules: [
        {
          matches: [{ path: { type: 'PathPrefix', value: '/' } }],
          backendRefs: [{ group: '', kind: 'Service', name: 'main', port: 80 }],
        },
      ],
    });
  });

  it.each([
    [{ tls: { secretNames: [' '] } }, 'spec.tls.secretNames'],
    [{ certs: { secrets: [{ name: 'a', key: '' }] } }, 'spec.certs.secrets'],
    [{ rbac: { workspaceNamespaces: [''] } }, 'spec.rbac.workspaceNamespaces'],
    [{ extraEnv: [{ name: 'CODER_ACCESS_URL' }, { name: 'CODER_ACCESS_URL' }] }, 'more than once'],
    [{ envFrom: [{ secretRef: {}, configMapRef: {} }] }, 'spec.envFrom'],
    [{ expose: { ingress: { host: 'a' }, gateway: { host: 'a', parentRefs: [] } } }, 'not both'],
    [{ expose: { ingress: { host: 'a', tls: { wildcardSecretName: 'w' } } } }, 'wildcardHost'],
    [{ database: { connectionSecretRef: { name: 'db' } } }, 'spec.database.connectionSecretRef.key'],
    [{ tls: { operatorAccess: { serverName: 'c.test' } } }, 'needs spec.tls.secretNames'],
    [{ tls: { secretNames: ['t'], operatorAccess: {} } }, 'caBundleRef or serverName'],
    [{ tls: { secretNames: ['t'], operatorAccess: { serverName: 'c.test:443' } } }, 'serverName: must be'],
    [{ tls: { secretNames: ['t'], operatorAccess: { caBundleRef: { name: 'a', key: '' } } } }, 'caBundleRef'],
  ])('names what is wrong with %j', (spec, problem) => {
    expect(problemIn(spec)).toContain(problem);
  });

  it('asks for no right that would let extraRules go beyond its own', () => {
    const verbs = rulesOf(controlPlane).flatMap((right) => right.verbs);
    expect(verbs.filter((verb) => ['escalate', 'bind', '*'].includes(verb))).toEqual([]);
  });
});

describe("the proxy's pod template", () => {
  const inputs = {
    primaryURL: 'http://coder',
    tokenRef: { name: 't', key: 'token' },
    token: { checksum: 'abc' },
  };
  const templateFor = (spec, given, live) => proxyDeploymentFor(object(spec), given, live).spec.template;

  it('is pinned', () => {
    expect(
      templateFor({ derpOnly: true, extraArgs: ['-v'], extraEnv: [{ name: 'A', value: 'b' }] }, inputs),
    ).toEqual({
      metadata: { labels: labels('coder-workspace-proxy'), annotations: { 'checksum/proxy-token': 'abc' } },
      spec: {
        automountServiceAccountToken: false,
        containers: [
          {
            name: 'workspace-proxy',
            image: 'ghcr.io/coder/coder:latest',
            command: ['coder'],
            args: ['wsproxy', 'server', '--http-address=0.0.0.0:3001', '--derp-only', '-v'],
            env: [
              {
                name: 'KUBE_POD_IP',
                valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'status.podIP' } },
              },
              { name: 'CODER_DERP_SERVER_RELAY_URL', value: 'http://$(KUBE_POD_IP):3001' },
              { name: 'CODER_PRIMARY_ACCESS_URL', value: 'http://coder' },
              { name: 'CODER_PROXY_SESSION_TOKEN', valueFrom: { secretKeyRef: { name: 't', key: 'token' } } },
              { name: 'A', value: 'b' },
            ],
            ports: [{ name: 'http', containerPort: 3001, protocol: 'TCP' }],
          },
        ],
      },
    });
  });

  it.each([
    ['working', 1, 'own', undefined],
    ['not working', 0, 'own', ['coder']],
    ['about to change image', 1, 'other', ['coder']],
  ])('settles the command of inherited pods that are %s', (_state, readyReplicas, image, command) => {
    const live = {
      status: { readyReplicas },
      spec: { template: { spec: { containers: [{ image: 'own' }] } } },
    };
    expect(templateFor({ image }, inputs, live).spec.containers[0].command).toEqual(command);
  });
});

describe('a database URL', () => {
  const parsed = (text, pod) => {
    const url = parseDatabaseUrl(text, pod);
    return { ...url, password: url.password && unseal(url.password).toString() };
  };

  it.each([
    [
      'postgres://u:p%40ss@db/coder',
      { host: 'db', port: 5432, user: 'u', password: 'p@ss', sslmode: 'require' },
    ],
    ['postgresql://u:a@b/c#d?e%@db:6432', { host: 'db', port: 6432, password: 'a@b/c#d?e%', database: 'u' }],
    [
      'postgres://[::1]:1/d?sslmode=disable\n',
      { host: '::1', user: 'coder', password: undefined, sslmode: 'disable' },
    ],
    [
      'postgres:///?host=h&port=2&user=u&password=p&dbname=d',
      { host: 'h', port: 2, password: 'p', database: 'd' },
    ],
    [
      'postgres://db?search_path=a b&sslrootcert=/ca',
      { options: '-c search_path=a\\ b', files: { sslrootcert: '/ca' } },
    ],
    [
      'host=db dbname=coder',
      { host: 'db', port: 5432, user: 'coder', database: 'coder', sslmode: 'require' },
    ],
    [
      "\uFEFFhost = ::1 port=6432\r\nuser=u password='a \\'b\\' c=d' sslmode=disable sslrootcert=/ca\r\n",
      {
        host: '::1',
        port: 6432,
        user: 'u',
        password: "a 'b' c=d",
        sslmode: 'disable',
        files: { sslrootcert: '/ca' },
      },
    ],
    [
      "host=old host=db password=a\\ b@c://d user='' options='-c a=1' connect_timeout=5",
      { host: 'db', user: 'coder', password: 'a b@c://d', options: '-c a=1' },
    ],
  ])('reads %j', (text, expected) => {
    expect(parsed(text)).toMatchObject(expected);
  });

  it("takes the pod's PGSSLMODE only when it has none", () => {
    expect(
      ['', '?sslmode=verify-ca'].map(
        (query) => parsed(`postgres://db${query}`, { PGSSLMODE: 'disable' }).sslmode,
      ),
    ).toEqual(['disable', 'verify-ca']);
  });

  it("takes the rest of what it leaves out from the pod's other PG variables", () => {
    const pod = {
      PGHOST: 'h',
      PGPORT: '2',
      PGUSER: 'u',
      PGDATABASE: 'd',
      PGOPTIONS: '-c a=1',
      PGSSLROOTCERT: '/ca',
    };

    expect(parsed('postgres://', pod)).toMatchObject({
      host: 'h',
      port: 2,
      user: 'u',
      database: 'd',
      options: '-c a=1',
      files: { sslrootcert: '/ca' },
    });
    expect(parsed('postgres://me@db:3/mine?options=-cb&sslrootcert=/own', pod)).toMatchObject({
      host: 'db',
      port: 3,
      user: 'me',
      database: 'mine',
      options: '-cb',
      files: { sslrootcert: '/own' },
    });
    expect(parseDatabaseUrl('postgres://a,b', pod).problem).toContain('one host');
  });

  it.each([
    ['postgres://u:hunter2@db?sslmode=allow', 'sslmode'],
    ['mysql://u:hunter2@db', 'must look like'],
    ["host=db password='hunter2", 'must look like'],
    ['host=db hunter2', 'must look like'],
    ['host=db user= password=hunter2', 'has no value'],
    ['dbname=coder password=hunter2', 'one host'],
    ['host=a,b password=hunter2', 'one host'],
    ['host=/run/postgresql password=hunter2', 'not a socket'],
    ['postgres://u:hunter2', 'one host'],
    ['postgres://u:hunter2@db?host=/run/postgresql', 'not a socket'],
    ['postgres://u:hunter2@db:99999', 'port'],
    ['postgres://u:hunter2@db?sslmode=hunter2', 'sslmode'],
  ])('refuses %s without quoting it', (text, cause) => {
    const { problem } = parseDatabaseUrl(text);
    expect(problem).toContain(cause);
    expect(problem).not.toContain('hunter2');
  });
});

describe('a CA bundle', () => {
  const [first, second] = rootCertificates;

  it.each([
    ['two certificates', `${first}\n${second}\n`, 2],
    ['comments, a byte-order mark and CRLF', `\uFEFF# ours\n${first}\n`.replaceAll('\n', '\r\n'), 1],
    ['nothing', ' ', undefined],
    ['a certificate that is cut off', `${first}\n${second.slice(0, 200)}`, undefined],
    ['a damaged certificate', first.replace(/\n.{40}/, '\n'), undefined],
    ['a private key', `${first}\n-----BEGIN PRIVATE KEY-----\nAA==\n-----END PRIVATE KEY-----`, undefined],
  ])('with %s', (_what, bundle, count) => {
    expect(certificatesIn(bundle)?.length).toBe(count);
  });
});

describe('the route to a host', () => {
  const settings = clusterSettingsSchema.parse({
    allowedHosts: ['*.db.test:5432', 'coder.test', '*.svc'],
    coder: { serviceNamespaces: ['data', '{namespace}-*'] },
  });

  it.each([
    ['pg', 5432, { via: 'service', namespace: 'team', service: 'pg' }],
    ['PG.data', 5432, { via: 'service', namespace: 'data' }],
    ['pg-0.pg.team-db.svc.cluster.local.', 5432, { namespace: 'team-db', service: 'pg', hostname: 'pg-0' }],
    ['pg.other-db.svc', 5432, { reason: 'NamespaceNotAllowed' }],
    ['pg.other', 5432, { reason: 'HostNotAllowed' }],
    ['a.b.db.test', 5432, { via: 'direct' }],
    ['a.db.test', 5433, { reason: 'HostNotAllowed' }],
    ['a.notdb.test', 5432, { reason: 'HostNotAllowed' }],
    ['coder.test', 443, { via: 'direct' }],
    ['127.0.0.1', 5432, { reason: 'HostNotAllowed' }],
    ['::1', 5432, { reason: 'HostNotAllowed' }],
  ])('%s:%i', (host, port, route) => {
    expect(routeTo(settings, 'team', host, port)).toMatchObject(route);
  });
});

describe('licences', () => {
  it.each([
    [{ has_license: false, trial: true, features: {} }, 'none'],
    [{ has_license: true, trial: true, features: { custom_roles: { entitlement: 'entitled' } } }, 'trial'],
    [{ has_license: true, features: { custom_roles: { entitlement: 'grace_period' } } }, 'premium'],
    [
      { has_license: true, features: { multiple_organizations: { entitlement: 'not_entitled' } } },
      'enterprise',
    ],
  ])('finds the tier of %j', (entitlements, tier) => {
    expect(tierOf(entitlements)).toBe(tier);
  });

  it('tells them apart by jti, else by every claim', () => {
    expect(identityOf({ jti: 'a', exp: 1 })).toBe(identityOf({ jti: 'a' }));
    expect(identityOf({ exp: 1, iat: 2 })).toBe(identityOf({ iat: 2, exp: 1 }));
    expect(identityOf({ exp: 1 })).not.toBe(identityOf({ exp: 2 }));
  });
});

describe.skipIf(!hasUpstream)("against upstream's CRDs", () => {
  /** The paths that a schema would prune from an object that fills the other. */
  function lost(theirs, ours, path = '') {
    if (!ours) return [path];
    if (theirs.items) return lost(theirs.items, ours.items, `${path}[]`);
    return Object.entries(theirs.properties ?? {}).flatMap(([name, each]) =>
      ours['x-kubernetes-preserve-unknown-fields'] && !ours.properties?.[name]
        ? []
        : lost(each, ours.properties?.[name], `${path}.${name}`),
    );
  }
  /** Fields that upstream added after the copy of its CRDs that these tests read. */
  const NEWER = [
    ...['database', 'tls.operatorAccess', 'aiGateway', 'mcpServers', 'templateTests', 'workspacePools'].map(
      (field) => `.spec.${field}`,
    ),
    '.status.operatorTokenDatabaseHash',
  ];
  const schemaOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;

  it.each([controlPlane, workspaceProxy])('$name has all of its fields', (declaration) => {
    const theirs = schemaOf(upstream(`coder/crds/coder.com_${declaration.kind.plural}.yaml`)[0]);
    const ours = schemaOf(crdOf(declaration));
    expect(lost(theirs, ours)).toEqual([]);
    expect(lost(ours, theirs).filter((path) => !NEWER.includes(path))).toEqual([]);
  });
});
