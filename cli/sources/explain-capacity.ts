import colors from 'picocolors';
import type { Capacity, CapacityQuestion } from '../../shared/operator/capacity.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';
import { nodeLines, podLines } from '../output/capacity-text.ts';
import { timelineLines } from '../output/history-text.ts';
import { indent } from '../output/terminal.ts';
import { capacityOf, lastDone } from './explain.ts';
import type { Witnesses } from './witnesses.ts';

async function ask({ cluster, present }: Witnesses, question?: CapacityQuestion): Promise<Capacity[]> {
  if (present instanceof Error) throw present;
  const answers = await capacityOf(present, cluster, question);
  if (answers.length > 0) return answers;
  throw new OutboardError(
    `no operator buys nodes in cluster ${cluster}: it is off, or its CRDs are not installed`,
  );
}

const noteLines = (notes: readonly string[]): string[] =>
  notes.flatMap((note) => ['', colors.yellow(printable(note))]);

export async function explainPod(witnesses: Witnesses, asked: { namespace: string; name: string }) {
  const { cluster } = witnesses;
  for (const { pods, notes } of await ask(witnesses, { pod: asked })) {
    const pod = pods.find(({ namespace, name }) => namespace === asked.namespace && name === asked.name);
    if (pod)
      return { view: { cluster, pod, notes }, lines: [...podLines(pod, Date.now()), ...noteLines(notes)] };
  }
  throw new OutboardError(
    `there is no pod ${asked.namespace}/${asked.name} that runs or waits; check the name and -n`,
  );
}

/** A node goes by its own name or that of its claim. One that is gone is explained by the history. */
export async function explainNode(witnesses: Witnesses, name: string) {
  const { cluster, past } = witnesses;
  for (const { nodes, usage, notes } of await ask(witnesses)) {
    const node = nodes.find((each) => each.name === name || each.object?.endsWith(`/${name}`));
    const { currency } = usage;
    if (node)
      return {
        view: { cluster, node, currency, notes },
        lines: [...nodeLines(node, currency), ...noteLines(notes)],
      };
  }
  const history = await lastDone(past, cluster, [{ namespace: '', name }]);
  if (history.length === 0)
    throw new OutboardError(`there is no node ${name}, and no history of one; check the name`);
  const lines = [colors.bold(printable(`Node ${name} no longer exists`)), ...indent(timelineLines(history))];
  return { view: { cluster, gone: true, history }, lines };
}
