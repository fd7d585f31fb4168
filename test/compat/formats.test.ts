import { cpSync, readdirSync } from 'node:fs';
import { expectReplay } from 'outboard/testing';
import { describe, expect, it } from 'vitest';
import { runPins } from '../../cli/local/run-guards.ts';
import { readState } from '../../cli/local/state-file.ts';
import { matches } from '../../events/pattern.ts';
import { claimsOf as keyClaimsOf } from '../../functions/coder/provisioner/claims.ts';
import { claimsOf as proxyClaimsOf } from '../../functions/coder/workspace-proxy/claims.ts';
import { declarations } from '../../functions/declarations.ts';
import { IntentLog } from '../../functions/karpenter/autoscaler/intent-log.ts';
import { learnedFor } from '../../functions/karpenter/cloud/allocatable.ts';
import { launchRecordOf } from '../../functions/karpenter/nodeclaim/launch-record.ts';
import { registrationsOf } from '../../functions/karpenter/nodepool/registrations.ts';
import { deletionBudgetSchema } from '../../functions/karpenter/sweep/deletion-budget.ts';
import { operators } from '../../functions/operators.ts';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { createContext } from '../../shared/controller/context.ts';
import { readMessage } from '../../shared/dispatch/inbox.ts';
import { patternOf } from '../../shared/dispatch/watches.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { lastHeartbeats } from '../../shared/platform/aws/stage/heartbeats.ts';
import { readRecording } from '../../shared/recording/format.ts';
import { replay } from '../../shared/recording/replay.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { readRecord } from '../../shared/safety/driver.ts';
import { silentLog } from '../../shared/util/telemetry.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import { released, releasedPath } from './released.ts';
import { websiteOperator } from './released/website.ts';

describe('events and queue messages', () => {
  const { events, queue } = released('messages.json');

  it('reads each', () => {
    const read = [...events, ...queue].map((message) => readMessage(JSON.stringify(message)));

    expect(read.filter(({ type }) => type === 'malformed')).toEqual([]);
    expect(read.flatMap(({ message }) => message ?? [])).toEqual(
      expect.arrayContaining(queue.filter(({ sweep }) => !sweep)),
    );
  });

  it('routes each event to the functions that it names', () => {
    const named = events.flatMap((event) => (event.detail.concerns ?? []).map((name) => ({ name, event })));

    const unrouted = named.filter(
      ({ name, event }) => !matches(patternOf(declarations.find((each) => each.name === name)), event),
    );

    expect(named.length).toBeGreaterThan(10);
    expect(unrouted).toEqual([]);
  });
});

describe('table items', () => {
  const stored = released('table.json');
  const table = new MemoryTable();
  for (const [partition, items] of Object.entries(stored))
    table.partitions.set(partition, new Map(Object.entries(items)));

  it('finds and reads each lease', async () => {
    for (const [id, { version, expiresAt, history, echoes, ...counters }] of Object.entries(
      stored['keys/test'],
    )) {
      const [functionName, namespace, name] = id.split('/');

      const lease = readLease(await table.get(leaseId(functionName, { cluster: 'test', namespace, name })));

      expect(lease).toMatchObject({
        ...counters,
        history: JSON.parse(history),
        echoes: echoes.split(' ').filter(Boolean),
      });
    }
  });

  it('reads the heartbeat', async () => {
    expect((await lastHeartbeats(table)).get('test')).toMatchObject({
      at: stored.heartbeats.test.at,
      ready: true,
    });
  });

  it('reads a cache entry', async () => {
    const [name, { json, expiresAt }] = Object.entries(stored['cache/cluster/test']).find(([id]) =>
      id.startsWith('allocatable'),
    );
    const context = createContext({ cluster: 'test', now: () => expiresAt * 1000 - 1, world: { table } });
    const [, uid, generation] = name.split('/');

    expect(await learnedFor(context, { metadata: { uid, generation } })).toEqual(JSON.parse(json));
  });
});

describe('annotations', () => {
  const stored = released('annotations.json');
  const objectOf = (kind) => ({
    metadata: { generation: 1, annotations: stored[kind] },
    status: { nodeClassObservedGeneration: 1 },
  });
  const json = (kind, name) => JSON.parse(stored[kind][`outboard.dev/${name}`]);

  it("reads the Coder operator's", () => {
    expect(keyClaimsOf(objectOf('CoderProvisioner'))).toEqual(json('CoderProvisioner', 'keys').claims);
    expect(proxyClaimsOf(objectOf('CoderWorkspaceProxy'))).toEqual(
      json('CoderWorkspaceProxy', 'registrations').claims,
    );
  });

  it("reads the autoscaler's", () => {
    expect(launchRecordOf(objectOf('NodeClaim'))).toMatchObject(json('NodeClaim', 'launch'));
    expect(registrationsOf(objectOf('NodePool'))).toMatchObject(json('NodePool', 'registrations'));
  });
});

describe('ConfigMaps', () => {
  const stored = released('config-maps.json');

  it.each(stored['outboard-driver'])('reads the driver $driver', async (data) => {
    const record = await readRecord({ json: async () => ({ data }) });

    expect(record).toMatchObject({
      driver: { type: { o: 'run', s: 'stage', n: 'none' }[data.driver[0]] },
      cluster: 'eu',
    });
    expect(describeDriver(record.driver)).toBe(data.driver);
  });

  it('believes a released Outboard that has taken over since', async () => {
    const [run, stage] = stored['outboard-driver'];
    const data = {
      ...stage,
      identity: JSON.stringify((await readRecord({ json: async () => ({ data: run }) })).driver),
    };

    expect((await readRecord({ json: async () => ({ data }) })).driver).toEqual({
      type: 'stage',
      stage: 'prod',
      account: '123456789012',
      region: 'eu-central-1',
      cluster: 'eu',
    });
  });

  it('reads a pause', async () => {
    const { pauses } = await readRecord({ json: async () => ({ data: stored['outboard-driver'].at(-1) }) });

    expect(pauses).toEqual([{ part: 'disruption', reason: 'maintenance', at: '2026-12-01T10:00:00Z' }]);
  });

  it("reads the autoscaler's intent log", async () => {
    for (const data of stored['outboard-autoscaler']) {
      const { entries } = await IntentLog.read({ get: async () => ({ data }) });

      expect(entries).toMatchObject(JSON.parse(data['ledger.json']));
    }
  });

  it("reads garbage collection's deletion budget", () => {
    for (const { ledger } of stored['outboard-hetzner-garbage'])
      expect(deletionBudgetSchema.parse(JSON.parse(ledger))).toMatchObject(JSON.parse(ledger));
  });
});

describe('recordings', () => {
  it.each(readdirSync(releasedPath('recordings')))('opens and replays %s', async (file) => {
    const stored = released(`recordings/${file}`);

    const recording = readRecording(stored, () => file);

    expect(recording).toEqual(stored);
    // A built-in operator may make other calls by now. Replay reports that as a difference, not as an error.
    expect((await replay(recording, operators)).matched.length).toBeGreaterThan(0);
  });

  it.each(['website-created.json', 'website-converged.json'])(
    "replays %s, of a user's unchanged operator, identically",
    (file) => expectReplay(websiteOperator, releasedPath(file)),
  );
});

describe('local files', () => {
  it('reads the state file', () => {
    expect(readState(releasedPath('state.json'))).toMatchObject(released('state.json'));
  });

  it.each([
    [
      'servers',
      { hetzner: { token: { env: 'HCLOUD_TOKEN' }, clusterName: 'eu-prod' } },
      '11111111-1111-4111-8111-111111111111',
    ],
    ['settings file', {}, '22222222-2222-4222-8222-222222222222'],
  ])("finds the pin that protects a cluster's %s", async (_, section, uid) => {
    cpSync(releasedPath('state-home'), process.env.XDG_STATE_HOME, { recursive: true });
    const local = {
      cluster: 'eu',
      settings: clusterSettingsSchema.parse(section),
      file: '/etc/outboard/outboard.yaml',
    };

    expect(await runPins(local, silentLog).pin('eu', 'another')).toBe(uid);
  });
});
