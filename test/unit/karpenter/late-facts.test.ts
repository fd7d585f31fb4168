import { describe, expect, it } from 'vitest';
import { trimPod } from '../../../functions/karpenter/autoscaler/trim.ts';
import { prolong } from '../../../functions/karpenter/nodepool/backoff.ts';
import { MINUTE } from '../../../shared/util/duration.ts';
import { on } from '../../support/operators/disrupting.ts';
import {
  CLOUD,
  machineOf,
  metadataOf,
  planFor,
  podOf,
  podSpecOf,
  poolOf,
  VOLUME_DRIVER,
} from '../../support/operators/planning.ts';

const bought = (parts) => planFor(parts).purchases.map(({ offer }) => offer.type.name);
const LATE = Object.entries({
  'karpenter.sh/registered': 'true',
  'karpenter.sh/initialized': 'true',
  ...CLOUD.lateLabels,
});

describe('a label that a node gains after it joins', () => {
  const agentOn = (nodeSelector) => ({
    metadata: metadataOf('agent', { namespace: 'default' }),
    spec: { template: { spec: podSpecOf({ cpu: '600m', nodeSelector }) } },
  });
  const pods = [podOf({ cpu: '1500m' })];

  it.each(LATE)('such as %s counts for DaemonSets and for pods', (key, value) => {
    expect(bought({ pods, daemonSets: [agentOn({ [key]: value })] })).toEqual(['cx33']);
    expect(bought({ pods: [podOf({ nodeSelector: { [key]: value } })] })).toEqual(['cx23']);
  });

  it('counts once a node has been seen to gain it', () => {
    const labels = { 'example.com/feature': 'on' };
    const labelSamples = [{ claim: 'a', type: 'cx23', createdAtMs: 0, labels, complete: true }];
    const parts = { pods, daemonSets: [agentOn(labels)] };

    expect([bought(parts), bought({ ...parts, pools: [{ ...poolOf(), labelSamples }] })]).toEqual([
      ['cx23'],
      ['cx33'],
    ]);
  });
});

it('counts the old size of a pod that is being resized down', () => {
  const requests = { cpu: '6' };
  const containerStatuses = [{ name: 'main', allocatedResources: requests, resources: { requests } }];
  const beside = (status) => ({
    machines: [machineOf('a', 'cx43')],
    pods: [trimPod(on('a', 2, { status })), podOf({ cpu: 4 })],
  });

  expect([bought(beside({})), bought(beside({ containerStatuses }))]).toEqual([[], ['cx43']]);
});

it('buys nothing for a claim that names a volume which it is not bound to', () => {
  const claim = {
    metadata: metadataOf('archive', { namespace: 'default' }),
    spec: { storageClassName: 'fast', volumeName: 'archive' },
    status: { phase: 'Pending' },
  };
  const volume = {
    metadata: metadataOf('archive'),
    spec: { csi: { driver: VOLUME_DRIVER, volumeHandle: '7' } },
  };
  const pod = podOf({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'archive' } }] });

  const { purchases, unplaced } = planFor({
    pods: [pod],
    storage: { claims: [claim], volumes: [volume], classes: [], csiNodes: [] },
  });

  expect([purchases, unplaced.get(pod)]).toEqual([[], expect.stringContaining('archive')]);
});

it('guarantee 13: backs off from 5 minutes up to 6 hours, and then stops', () => {
  const waits = [];
  for (let backoff = { waits: 0, untilMs: 0 }; backoff.untilMs < Number.MAX_SAFE_INTEGER;) {
    const next = prolong(backoff, backoff.untilMs);
    waits.push((next.untilMs - backoff.untilMs) / MINUTE);
    backoff = next;
  }

  expect(waits.slice(0, -1)).toEqual([5, 10, 20, 40, 80, 160, 320, ...Array(11).fill(360)]);
});
