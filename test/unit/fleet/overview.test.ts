import { expect, it, vi } from 'vitest';
import { provisioner } from '../../../functions/coder/provisioner/declaration.ts';
import { configSchema } from '../../../functions/settings.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { done, failed, stalled, wait } from '../../../shared/operator/outcome.ts';
import { publishPass } from '../../../shared/overview/publish.ts';
import { tableHistory } from '../../../shared/overview/table-history.ts';
import { readTrouble } from '../../../shared/overview/trouble.ts';
import { silentLog } from '../../../shared/util/telemetry.ts';
import { readLease } from '../../../shared/workqueue/lease.ts';

const START = Date.parse('2026-03-10T00:00:00Z');
const unready = { since: START, reason: 'NoReplicasReady', message: 'no pod is ready' };

/** One key, whose item carries over from pass to pass. */
function start() {
  const table = new MemoryTable();
  const history = tableHistory(table);
  const writes = [vi.spyOn(table, 'update'), vi.spyOn(table, 'remove')];
  let [item, nowMs] = [{}, START];
  return {
    async pass(result) {
      const key = { cluster: 'eu', namespace: 'coder', name: 'ci' };
      const ended = {
        declaration: provisioner,
        key,
        lease: readLease(item),
        result: { outcome: done, ...result },
        nowMs: ++nowMs,
      };
      item = { ...item, ...(await publishPass(ended, table, history, silentLog)) };
    },
    writes: () => writes.flatMap(({ mock }) => mock.calls).length,
    trouble: () => readTrouble(table, configSchema.parse({}), nowMs),
    entries: () => history.read({ sinceMs: 0, limit: 1000 }),
  };
}

it.each([
  [{ outcome: wait(1000, 'Starting'), unready }, 'NoReplicasReady'],
  [{ outcome: stalled('InvalidSpec', 'no') }, 'InvalidSpec'],
  [{ outcome: failed('Error', 'no') }, 'Error'],
])(
  'guarantee 15: notes an object once while its passes end as $outcome.type, and forgets it after',
  async (result, reason) => {
    const key = start();

    for (let passes = 0; passes < 3; passes++) await key.pass(result);

    expect([await key.trouble(), key.writes()]).toMatchObject([[{ cluster: 'eu', name: 'ci', reason }], 1]);
    await key.pass({});
    expect(await key.trouble()).toEqual([]);
  },
);

it('adds no write to a pass that changes nothing', async () => {
  const key = start();

  await key.pass({});
  await key.pass({ outcome: stalled('NoReplicas', 'as asked'), unready: 'expected' });

  expect(key.writes()).toBe(0);
});

it('keeps one object that is changed again and again from filling the history, and says so', async () => {
  const key = start();

  for (let passes = 0; passes < 300; passes++) await key.pass({ notable: [{ words: 'apply Deployment' }] });

  const entries = await key.entries();
  expect(entries).toHaveLength(200);
  expect(entries[0].actions.at(-1).words).toContain('further changes today are left out');
});
