import { declarations } from '../../functions/declarations.ts';
import type { EksAccess } from '../../shared/config/aws.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { discoverKind } from '../../shared/kube/discovery.ts';
import { loadKubeconfig, type KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { ownsKind } from '../../shared/operator/declaration.ts';
import type { DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { readRecord } from '../../shared/safety/driver.ts';
import { readClusterUid } from '../../shared/safety/pin.ts';
import { InputError } from '../../shared/util/errors.ts';
import { trustOf } from './kubeconfig.ts';

/** What `cluster add` learns from the cluster itself. */
export interface ClusterFacts {
  context: string;
  uid: string;
  /** The operators whose CRDs are there already. */
  installed: string[];
  driver?: DriverIdentity;
  eks?: EksAccess;
  /** The kubeconfig has a `proxy-url`. */
  hasProxy: boolean;
}

export async function inspectCluster(choice: KubeconfigChoice & { eks?: string }): Promise<ClusterFacts> {
  const connection = connectTo(choice);
  const [uid, { driver }] = await Promise.all([readClusterUid(connection), readRecord(connection)]);
  const served = await Promise.all(
    declarations
      .filter(ownsKind)
      .map(async ({ kind, family }) => ((await discoverKind(connection, kind)) ? [family] : [])),
  );
  const config = loadKubeconfig(choice);
  const { name, server } = config.cluster;
  const eks = eksOf({ name, server, ca: trustOf(config) }, choice.eks);
  return {
    context: config.context,
    uid,
    driver,
    installed: [...new Set(served.flat())],
    eks,
    hasProxy: !!config.cluster['proxy-url'],
  };
}

/** The AWS CLI names a kubeconfig's cluster by its ARN, and eksctl as NAME.REGION.eksctl.io. */
export function eksOf(
  entry: { name: string; server: string; ca?: string },
  given?: string,
): EksAccess | undefined {
  const region = /\.([a-z]+(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com|api\.aws)\b/.exec(entry.server)?.[1];
  if (given === undefined && region === undefined) return undefined;
  const name = given ?? /(?<=:cluster\/).+$|^[^.]+(?=\..+\.eksctl\.io$)/.exec(entry.name)?.[0];
  if (!name)
    throw new InputError('this is an EKS cluster, and the kubeconfig does not name it; pass --eks NAME');
  if (!entry.ca) throw new InputError('the kubeconfig has no CA; renew it with `aws eks update-kubeconfig`');
  const account = /:(\d{12}):cluster\//.exec(entry.name)?.[1];
  return { name, region, account, server: entry.server, certificateAuthorityData: entry.ca };
}
