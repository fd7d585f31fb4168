import { setTimeout as sleep } from 'node:timers/promises';
import { descriptors } from '../../functions/descriptors.ts';
import { modeOf } from '../../shared/config/lookup.ts';
import type { OperatorDescriptor, Teardown } from '../../shared/operator/descriptor.ts';
import { together } from '../../shared/util/concurrency.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { table } from '../output/terminal.ts';
import { contextFor, type Target } from './context.ts';

const POLL_MS = 2000;

const loadTeardowns = async (chosen: readonly OperatorDescriptor[]): Promise<Teardown[]> =>
  Promise.all(chosen.flatMap((each) => each.teardown?.() ?? []));

/** What an observing operator sees belongs to someone else. */
const activeIn = ({ settings }: Target) =>
  descriptors.filter(({ name }) => modeOf(settings, name) === 'active');

async function lines(
  target: Target,
  chosen: readonly OperatorDescriptor[],
  heading: string,
): Promise<string[]> {
  const lists = await together((await loadTeardowns(chosen)).map((each) => each.list?.(contextFor(target))));
  return lists.flatMap((found) =>
    found
      ? [`${heading} ${found.location}: ${found.summary}.`, ...table(found.rows.map((row) => ['', ...row]))]
      : [],
  );
}

/** These two do not call the cluster, so they work when it is gone. */
export const remainingLines = (target: Target): Promise<string[]> =>
  lines(target, descriptors, 'Still billed');
export const toDeleteLines = (target: Target): Promise<string[]> =>
  lines(target, activeIn(target), 'To be deleted');

/** Returns once the active operators have nothing left outside the cluster. */
export async function destroyExternal(target: Target, timeoutMs: number): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  const options = { clusterReachable: !!target.connection };
  for (const teardown of await loadTeardowns(activeIn(target))) {
    while (teardown.destroy && !(await teardown.destroy(contextFor(target), options))) {
      const left = Date.now() > deadline && (await teardown.list?.(contextFor(target)));
      if (left !== false)
        throw new OutboardError(
          `not yet deleted${left ? ` ${left.location}: ${left.summary}` : ''}; run this command again`,
        );
      await sleep(POLL_MS);
    }
  }
}

export async function releaseForNextOperator(target: Target): Promise<void> {
  for (const teardown of await loadTeardowns(activeIn(target))) await teardown.release?.(contextFor(target));
}
