import { BUILT_IN } from '../../functions/built-in.ts';
import { customValues } from '../../infra/manifests/custom-values.ts';
import { featuresOf } from '../../infra/manifests/rbac.ts';
import { identityName } from '../../infra/stack/forwarders.ts';
import { forwarderOf, isEnabled } from '../../shared/config/lookup.ts';
import type { ClusterSettings } from '../../shared/config/schema.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { usedBy } from '../fleet/fleet.ts';

export const KEYS_SECRET = 'outboard-aws';

export const featuresIn = (settings: ClusterSettings): string[] =>
  featuresOf(usedBy(settings).flatMap(({ declarations }) => declarations)).filter((each) =>
    isEnabled(settings, each),
  );

/** The chart's values for one cluster. They hold no secret. Only web identity needs the account. */
export function chartValues(names: Names, cluster: string, settings: ClusterSettings, account?: string) {
  const { signIn, serviceAccount } = forwarderOf(settings);
  const { image } = settings.forwarder ?? {};
  const roleArn = `arn:${names.partition}:iam::${account}:role/${identityName(names, cluster, settings)}`;
  const stock = BUILT_IN.flatMap(({ declarations }) => declarations);
  const own = usedBy(settings).flatMap(({ declarations }) =>
    declarations.filter((each) => !stock.includes(each)),
  );
  return {
    cluster,
    bus: names.bus,
    region: names.region,
    operators: usedBy(settings).map(({ name }) => name),
    enable: featuresIn(settings),
    serviceAccount: { name: serviceAccount },
    functions: { serviceAccounts: settings.kubeconfigs ? 'each' : settings.kubeconfig ? 'shared' : 'none' },
    aws: {
      keysSecret: signIn === 'keys' ? KEYS_SECRET : '',
      roleArn: signIn === 'web-identity' ? roleArn : '',
    },
    custom: customValues(own, featuresIn(settings)),
    ...(image && { image: { repository: image } }),
  };
}
