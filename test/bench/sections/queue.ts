import { randomUUID } from 'node:crypto';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { done } from '../../../shared/operator/outcome.ts';
import { keyMessage } from '../../../shared/workqueue/message.ts';
import { work } from '../../../shared/workqueue/work.ts';
import { forComparison } from '../figure.ts';

const PASSES = 20_000;

/** What the queue adds to a pass: empty passes over 100 keys and their echoes, on a table that counts calls. */
export default async function () {
  const memory = new MemoryTable();
  const calls = { reads: 0, writes: 0, sends: 0 };
  const table = {
    get: (id) => (calls.reads++, memory.get(id)),
    update: (id, fields, expect) => (calls.writes++, memory.update(id, fields, expect)),
  };
  const queue = { putBackMs: 1000, send: async () => calls.sends++ };
  const worker = {
    functionName: 'bench',
    table,
    queue,
    now: Date.now,
    random: Math.random,
    token: randomUUID,
  };

  async function handleAll(indexes, echoOf) {
    Object.assign(calls, { reads: 0, writes: 0, sends: 0 });
    for (const index of indexes) {
      const message = keyMessage({ cluster: 'bench', name: `key-${index % 100}` }, 'bench', echoOf(index));
      const pass = async () => ({ outcome: done, echoes: [`uid@${index}`], changes: [] });
      await work({ ...worker, deadline: Date.now() + 60_000 }, message, pass);
    }
    return Object.values(calls)
      .map((count) => count / indexes.length)
      .join(' / ');
  }

  const indexes = [...Array(PASSES).keys()];
  const startedAt = performance.now();
  const perPass = await handleAll(indexes, () => undefined);
  const microseconds = ((performance.now() - startedAt) * 1000) / PASSES;
  const perEcho = await handleAll(indexes.slice(-100), (index) => `uid@${index}`);
  const exactly = (name, value, target) => ({ name, value, target, met: value === target });
  return [
    exactly('table reads / writes / sends per pass', perPass, '1 / 2 / 0'),
    exactly('table reads / writes / sends per echo', perEcho, '1 / 0 / 0'),
    forComparison("the queue's own time per pass", `${microseconds.toFixed(0)} µs`),
  ];
}
