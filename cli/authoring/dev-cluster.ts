import { crdsOf } from '../../infra/manifests/crds.ts';
import { Admin } from '../../sandbox/control-plane/admin.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { grantPermissions } from '../../sandbox/testkit/test-cluster.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import { exportLine } from '../output/shell.ts';

/** Where `outboard dev` runs the operators. */
export interface DevCluster {
  isSandbox: boolean;
  /** The kubeconfig of the operators. */
  choice: KubeconfigChoice;
  /** Brings the CRDs, and in the sandbox the permissions, up to date with these declarations. */
  prepare(own: readonly Declaration[], all: readonly Declaration[]): Promise<void>;
  stop(): Promise<void>;
}

const refused = (error: unknown): never => {
  throw new OutboardError(`the cluster refused a CRD: ${messageOf(error)}`);
};

/** Only the project's own CRDs are installed, because those of a built-in operator may belong to upstream here. */
export function namedCluster(choice: KubeconfigChoice): DevCluster {
  const connection = connectTo(choice);
  return {
    isSandbox: false,
    choice,
    prepare: (own) => new Admin(connection).installCrds(crdsOf(own)).catch(refused),
    stop: async () => connection.close(),
  };
}

/** The operators hold only the permissions that they declare, so one that is missing shows at once. */
export async function sandboxCluster(signal: AbortSignal): Promise<DevCluster> {
  const whole = await Sandbox.hasComponents(console.log);
  const sandbox = await Sandbox.start({
    controllers: whole,
    scheduler: whole,
    progress: console.log,
    signal,
  });
  console.log(`\nTo use kubectl, in another terminal:\n  ${exportLine(sandbox)}`);
  console.log('The sandbox is local. Calls to AWS and other APIs are real, and use your credentials.\n');
  return {
    isSandbox: true,
    choice: { kubeconfig: await grantPermissions(sandbox, []) },
    async prepare(_, all) {
      await Promise.all([
        sandbox.admin.installCrds(crdsOf(all)).catch(refused),
        grantPermissions(sandbox, all),
      ]);
    },
    stop: () => sandbox.stop(),
  };
}
