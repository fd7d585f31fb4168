import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '../../shared/kube/connection.ts';
import { loadKubeconfig } from '../../shared/kube/kubeconfig.ts';
import { writeFileAtomically } from '../../shared/util/atomic-file.ts';
import { Daemon, freePort } from './daemon.ts';

export interface ControlPlaneOptions {
  folder: string;
  pathOf(program: string): string;
  /** The Unix socket through which the API server reaches pods and nodes. */
  networkSocket: string;
  /** Which of the other two components to run. */
  controllers: boolean;
  scheduler: boolean;
  audit: boolean;
}

/** Node lifecycle is left out: stand-in nodes send no heartbeats. */
const CONTROLLERS = [
  'garbagecollector,namespace,serviceaccount,serviceaccount-token,deployment,replicaset,daemonset,statefulset',
  'endpoint,endpointslice,disruption,podgc,clusterrole-aggregation,persistentvolume-binder,pvc-protection,pv-protection',
].join(',');

const flags = (values: Record<string, string | number | boolean>): string[] =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** A real etcd, API server, controller manager and scheduler, on loopback. */
export class ControlPlane {
  readonly kubeconfig: string;
  readonly auditLog: string;
  readonly connection: Connection;
  readonly #options: ControlPlaneOptions;
  readonly #token = randomBytes(24).toString('hex');
  readonly #daemons = new Map<string, Daemon>();
  #ports = { etcd: 0, peer: 0, api: 0 };

  constructor(options: ControlPlaneOptions) {
    this.#options = options;
    this.kubeconfig = this.#file('kubeconfig');
    this.auditLog = this.#file('audit.log');
    this.connection = new Connection(() => loadKubeconfig({ kubeconfig: this.kubeconfig }));
  }

  get url(): string {
    return `https://127.0.0.1:${this.#ports.api}`;
  }

  async start(): Promise<void> {
    this.#ports = { etcd: await freePort(), peer: await freePort(), api: await freePort() };
    this.#writeFiles();
    const [client, peer] = [`http://127.0.0.1:${this.#ports.etcd}`, `http://127.0.0.1:${this.#ports.peer}`];
    const etcd = this.#run('etcd', {
      'data-dir': this.#file('etcd'),
      'listen-client-urls': client,
      'advertise-client-urls': client,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
      'unsafe-no-fsync': true,
    });
    await etcd.waitUntil(async () => (await fetch(`${client}/health`)).ok);
    await this.startApiServer();
  }

  /** Call it once the CRDs are in: the garbage collector looks for new kinds only every 30 s. */
  startComponents(): void {
    const common = { kubeconfig: this.kubeconfig, 'secure-port': 0, 'leader-elect': false };
    const unthrottled = { 'kube-api-qps': 500, 'kube-api-burst': 1000 };
    if (this.#options.scheduler) this.#run('kube-scheduler', { ...common, ...unthrottled });
    if (!this.#options.controllers) return;
    this.#run('kube-controller-manager', {
      ...common,
      ...unthrottled,
      controllers: CONTROLLERS,
      'service-account-private-key-file': this.#file('signing.key'),
      'root-ca-file': this.#file('apiserver.crt'),
    });
  }

  async startApiServer(): Promise<void> {
    // Readers keep offsets into the log, so it is not rotated at the default 100 MB.
    const audit = {
      'audit-policy-file': this.#file('audit.json'),
      'audit-log-path': this.auditLog,
      'audit-log-maxsize': 10_000,
    };
    const server = this.#run('kube-apiserver', {
      'etcd-servers': `http://127.0.0.1:${this.#ports.etcd}`,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': this.#ports.api,
      'cert-dir': this.#options.folder,
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': '10.96.0.0/16',
      'token-auth-file': this.#file('tokens.csv'),
      'authorization-mode': 'RBAC',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': this.#file('signing.key'),
      'service-account-signing-key-file': this.#file('signing.key'),
      'egress-selector-config-file': this.#file('egress.json'),
      'kubelet-preferred-address-types': 'InternalIP',
      'enable-admission-plugins': 'OwnerReferencesPermissionEnforcement',
      'disable-admission-plugins': 'TaintNodesByCondition,ServiceAccount',
      'allow-privileged': true,
      ...(this.#options.audit && audit),
    });
    await server.waitUntil(async () => {
      this.writeKubeconfig(this.kubeconfig, this.#token);
      return (await this.connection.send({ method: 'GET', path: '/readyz' })).status === 200;
    });
  }

  async stopApiServer(): Promise<void> {
    await this.#daemons.get('kube-apiserver')?.stop();
  }

  async stop(): Promise<void> {
    this.connection.close();
    await Promise.all([...this.#daemons.values()].map((daemon) => daemon.stop()));
  }

  writeKubeconfig(path: string, token: string): void {
    const ca = readFileSync(this.#file('apiserver.crt'), 'base64');
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'sandbox',
      clusters: [{ name: 'sandbox', cluster: { server: this.url, 'certificate-authority-data': ca } }],
      users: [{ name: 'sandbox', user: { token } }],
      contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox' } }],
    };
    writeFileAtomically(path, JSON.stringify(config, null, 2), { mode: 0o600, flush: false });
  }

  #writeFiles(): void {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const connection = {
      proxyProtocol: 'HTTPConnect',
      transport: { uds: { udsName: this.#options.networkSocket } },
    };
    const files = {
      'signing.key': privateKey.export({ type: 'sec1', format: 'pem' }),
      'tokens.csv': `${this.#token},admin,admin,system:masters\n`,
      'egress.json': JSON.stringify({
        apiVersion: 'apiserver.k8s.io/v1beta1',
        kind: 'EgressSelectorConfiguration',
        egressSelections: [{ name: 'cluster', connection }],
      }),
      'audit.json': JSON.stringify({
        apiVersion: 'audit.k8s.io/v1',
        kind: 'Policy',
        omitStages: ['RequestReceived', 'ResponseStarted'],
        rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
      }),
    };
    for (const [name, content] of Object.entries(files))
      writeFileSync(this.#file(name), content, { mode: 0o600 });
  }

  #run(program: string, values: Parameters<typeof flags>[0]): Daemon {
    // etcd 3.4 refuses to start on Arm without this.
    const env = {
      PATH: process.env.PATH,
      GOGC: '200',
      ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
    };
    const daemon = new Daemon(this.#options.pathOf(program), flags(values), {
      logFile: this.#file(`${program}.log`),
      env,
    });
    this.#daemons.set(program, daemon);
    return daemon;
  }

  #file(name: string): string {
    return join(this.#options.folder, name);
  }
}
