import { describeOperator } from '../../shared/index.ts';
import { nodeClaims } from '../karpenter/apis/kinds.ts';
import { INSTANCE_TYPE, ZONE } from '../karpenter/apis/labels.ts';
import { nodePools } from '../karpenter/apis/nodepool.ts';
import { declareAutoscaler, INTENT_LOG_CONFIG_MAP } from '../karpenter/autoscaler/declaration.ts';
import { declareNodeClaim } from '../karpenter/nodeclaim/declaration.ts';
import { declareNodePool } from '../karpenter/nodepool/declaration.ts';
import { rateOf } from '../karpenter/spend/rates.ts';
import { spendConfigMap } from '../karpenter/spend/record.ts';
import { budgetConfigMap, declareSweep } from '../karpenter/sweep/declaration.ts';
import { nodeClasses } from './api/node-class.ts';
import { nodeClass } from './node-class/declaration.ts';
import { HETZNER } from './provider/profile.ts';
import { hetznerFromEnvironment, hetznerSettings, sharedServers } from './settings.ts';

const CREATED = 'karpenter_hetzner_server_create_total';
const DELETED = 'karpenter_hetzner_server_delete_total';

export const descriptor = describeOperator({
  name: HETZNER.id,
  declarations: [
    nodeClass,
    declareNodeClaim(HETZNER),
    declareSweep(HETZNER),
    declareNodePool(HETZNER),
    declareAutoscaler(HETZNER),
  ],
  load: async () => (await import('./operators.ts')).operators,
  settings: {
    schema: hetznerSettings,
    fromEnvironment: hetznerFromEnvironment,
    conflict: sharedServers,
    claimedResources: ({ token, clusterName, endpoint }) =>
      token && clusterName ? ['servers', endpoint, clusterName] : undefined,
  },
  onboarding: {
    flags: [
      {
        flag: '--hetzner-cluster-name <name>',
        description: "the name that marks its servers (default: the cluster's)",
      },
    ],
    credentials: [
      { field: 'token', name: 'hcloud-token', title: 'the Hetzner token', variable: 'HCLOUD_TOKEN' },
    ],
    settings: ({ name, flags }) => ({ clusterName: flags.hetznerClusterName ?? name }),
    notes: ({ name, flags }) =>
      flags.hetznerClusterName
        ? []
        : [
            `Its servers are those marked "${name}". If Karpenter had another CLUSTER_NAME, put that in hetzner.clusterName.`,
          ],
  },
  upstreamLeases: ['karpenter-leader-election'],
  monitoring: {
    metrics: { [CREATED]: ['result'], [DELETED]: ['result'] },
    alarms: [
      {
        name: 'launch-rate',
        meaning: 'More servers were bought than aws.alarms.launchesPerHour.',
        metric: CREATED,
        labels: { result: 'success' },
        setting: 'launchesPerHour',
        defaultThreshold: 50,
      },
    ],
    charts: [
      {
        title: 'Servers',
        series: [CREATED, DELETED].flatMap((metric) =>
          ['success', 'error'].map((result) => ({ metric, labels: { result } })),
        ),
      },
    ],
  },
  reports: {
    status: ({ clusterName }) =>
      clusterName ? [`Hetzner servers have the label karpenter.sh/cluster=${clusterName}`] : [],
    why({ kind, metadata: { labels = {} } }) {
      const launched = kind === nodeClaims.kind && labels[INSTANCE_TYPE];
      return launched ? [`Its server is a ${launched} in ${labels[ZONE]}.`] : [];
    },
    hourlyCost(object) {
      const rate = object.kind === nodeClaims.kind ? rateOf(object) : undefined;
      return rate && { amount: rate.price, currency: rate.currency };
    },
    doctor({ token, clusterName }) {
      const missing = !token ? 'token' : !clusterName ? 'clusterName' : undefined;
      return [{ name: 'Hetzner settings', problem: missing && `set hetzner.${missing} in outboard.yaml` }];
    },
  },
  // Other operators' workloads run on these nodes, and a pool would replace a deleted claim.
  deleteLast: [nodePools, nodeClaims, nodeClasses],
  stateConfigMaps: [budgetConfigMap(HETZNER).name, INTENT_LOG_CONFIG_MAP.name, spendConfigMap(HETZNER).name],
  teardown: async () => (await import('./teardown.ts')).teardown,
});
