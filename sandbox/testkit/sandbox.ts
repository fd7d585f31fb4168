import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { serviceAccounts } from '../../shared/kube/kinds.ts';
import { objectPath } from '../../shared/kube/request.ts';
import { Admin, type Document } from '../control-plane/admin.ts';
import { ControlPlane } from '../control-plane/control-plane.ts';
import { eventually } from '../control-plane/daemon.ts';
import { ensurePrograms, KUBERNETES, locate } from '../control-plane/programs.ts';
import { COMPONENTS } from '../control-plane/releases.ts';
import { StandInKubelet } from '../stand-ins/kubelet.ts';
import { StandInNetwork } from '../stand-ins/network.ts';

export interface SandboxOptions {
  /** Installed before the controller manager starts, so that it collects their garbage from the first second. */
  crds?: readonly Document[];
  /** The real controller manager; on by default. */
  controllers?: boolean;
  /** The real scheduler; on by default. */
  scheduler?: boolean;
  /** One large stand-in node; on by default. */
  node?: boolean;
  /** Logs each request of a service account to `controlPlane.auditLog`. */
  audit?: boolean;
  progress?: (line: string) => void;
  /** Ends the start-up at its next step. */
  signal?: AbortSignal;
}

/** A real control plane on loopback, with stand-ins for the kubelet and the pod network. */
export class Sandbox {
  readonly folder = mkdtempSync(join(tmpdir(), 'outboard-'));
  readonly network = new StandInNetwork();
  readonly controlPlane: ControlPlane;
  readonly admin: Admin;
  readonly kubelet: StandInKubelet;
  readonly kubectlPath: string;
  readonly #networkSocket = join(this.folder, 'network.sock');
  readonly #cleanUps: (() => unknown)[] = [];

  private constructor(pathOf: (program: string) => string, options: SandboxOptions) {
    const { controllers = true, scheduler = true, audit = false } = options;
    const networkSocket = this.#networkSocket;
    this.controlPlane = new ControlPlane({
      folder: this.folder,
      pathOf,
      networkSocket,
      controllers,
      scheduler,
      audit,
    });
    this.admin = new Admin(this.controlPlane.connection);
    this.kubelet = new StandInKubelet(this.admin);
    this.kubectlPath = pathOf('kubectl');
  }

  static async start(options: SandboxOptions = {}): Promise<Sandbox> {
    const sandbox = new Sandbox(await ensurePrograms(KUBERNETES, options.progress), options);
    try {
      await sandbox.#boot(options);
      return sandbox;
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
  }

  /** Whether this machine has a controller manager and a scheduler. On macOS it may not. */
  static async hasComponents(progress?: SandboxOptions['progress']): Promise<boolean> {
    await ensurePrograms(KUBERNETES, progress);
    return COMPONENTS.every((program) => locate(KUBERNETES, program));
  }

  get kubeconfig(): string {
    return this.controlPlane.kubeconfig;
  }

  /** Runs before the control plane stops, the last registered first. */
  onStop(cleanUp: () => unknown): void {
    this.#cleanUps.push(cleanUp);
  }

  /** Runs the real kubectl as the administrator, unless the arguments name another kubeconfig. */
  async kubectl(args: readonly string[], input = ''): Promise<string> {
    const all = ['--kubeconfig', this.kubeconfig, '--cache-dir', join(this.folder, 'kubectl'), ...args];
    const running = promisify(execFile)(this.kubectlPath, all);
    running.child.stdin?.on('error', () => {}).end(input);
    return (await running).stdout;
  }

  /** Writes a kubeconfig with a real token of this service account, and returns its path. */
  async kubeconfigFor(name: string, namespace: string): Promise<string> {
    const { status } = await this.admin.connection.json<{ status: { token: string } }>({
      method: 'POST',
      path: `${objectPath(serviceAccounts, { name, namespace })}/token`,
      body: {
        apiVersion: 'authentication.k8s.io/v1',
        kind: 'TokenRequest',
        spec: { expirationSeconds: 86_400 },
      },
    });
    const path = join(this.folder, `kubeconfig-${namespace}-${name}`);
    this.controlPlane.writeKubeconfig(path, status.token);
    return path;
  }

  async stop(): Promise<void> {
    try {
      for (const cleanUp of this.#cleanUps.splice(0).reverse()) await cleanUp();
    } finally {
      this.kubelet.stop();
      this.network.stop();
      await this.controlPlane.stop();
      rmSync(this.folder, { recursive: true, force: true });
    }
  }

  async #boot({
    crds = [],
    controllers = true,
    node = true,
    progress,
    signal,
  }: SandboxOptions): Promise<void> {
    progress?.('Starting etcd and the API server...');
    await this.network.listen(this.#networkSocket);
    await this.controlPlane.start();
    signal?.throwIfAborted();
    await this.admin.installCrds(crds);
    if (node) await this.kubelet.addSandboxNode();
    this.kubelet.start();
    progress?.('Starting the controller manager, the scheduler and the stand-in kubelet...');
    this.controlPlane.startComponents();
    if (controllers)
      await eventually('the controller manager', () => this.admin.get(serviceAccounts, 'default', 'default'));
    signal?.throwIfAborted();
  }
}
