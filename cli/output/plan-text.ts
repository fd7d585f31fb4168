import { structuredPatch } from 'diff';
import colors from 'picocolors';
import { stringify } from 'yaml';
import type { Outcome } from '../../shared/operator/outcome.ts';
import type { ObjectChange } from '../../shared/plan/changes.ts';
import { hasChanges, type Plan, type Step } from '../../shared/plan/planner.ts';
import { counted } from '../../shared/util/collections.ts';
import { canonical, mapLeaves, type JsonObject } from '../../shared/util/json.ts';
import { formatPrice } from '../../shared/util/price.ts';
import { printable } from '../../shared/util/text.ts';

const SIGNS = { create: '+', update: '~', delete: '-' };

export const describeOutcome = ({
  type,
  reason,
  message,
}: {
  type: Outcome['type'];
  reason?: string;
  message?: string;
}): string => [type === 'wait' ? 'waiting' : type, reason, message].filter(Boolean).join(': ');

const placeOf = ({ namespace, name }: { namespace?: string; name?: string }): string =>
  [namespace, name].filter(Boolean).join('/');

const asYaml = (value: unknown): string =>
  value === undefined ? '' : stringify(canonical(value), { aliasDuplicateObjects: false, lineWidth: 0 });

/** A coloured diff of two values as YAML, in which each hunk says where in the value it is. */
export function diffLines(before: unknown, after: unknown): string[] {
  const text = asYaml(before);
  const { hunks } = structuredPatch('', '', text, asYaml(after), '', '', { context: 2 });
  return hunks.flatMap(({ oldStart, lines }) => {
    const path = pathAt(text.split('\n'), oldStart - 1);
    const body = lines.map((line) => {
      const shown = printable(`${line.slice(0, 1)} ${line.slice(1)}`);
      return line.startsWith('+')
        ? colors.green(shown)
        : line.startsWith('-')
          ? colors.red(shown)
          : colors.dim(shown);
    });
    return oldStart > 1 ? [colors.cyan(printable(`@ ${path || '...'}`)), ...body] : body;
  });
}

/** The keys above a line of YAML. */
function pathAt(lines: readonly string[], index: number): string {
  const depthOf = (line = ''): number => line.search(/[^ -]/);
  const keys: string[] = [];
  let depth = depthOf(lines[index]);
  for (const line of lines.slice(0, index).reverse()) {
    if (depthOf(line) < 0 || depthOf(line) >= depth) continue;
    depth = depthOf(line);
    keys.unshift(line.slice(depth).replace(/:.*/, ''));
  }
  return keys.join('.');
}

/** Leaves out what the heading already says, and the generation that each condition repeats. */
function content(object: JsonObject | undefined): JsonObject | undefined {
  if (!object) return undefined;
  const brief = mapLeaves(object, (leaf, path) =>
    path.join() === 'status,conditions,observedGeneration' ? undefined : leaf,
  );
  const { apiVersion, kind, metadata, ...rest } = brief as JsonObject;
  const { name, namespace, ...others } = metadata as JsonObject;
  return Object.values(others).some((each) => each !== undefined) ? { metadata: others, ...rest } : rest;
}

function objectLines(change: ObjectChange): string[] {
  const { action, kind, before, after, unchecked } = change;
  const heading = colors.bold(printable(`${SIGNS[action]} ${action} ${kind} ${placeOf(change)}`));
  const caveat = unchecked ? colors.yellow(printable(` (unchecked: ${unchecked})`)) : '';
  // A new object's first status is long, and adds nothing to the list of actions.
  const shown = before ? after : { ...after, status: undefined };
  const diff = action === 'delete' ? [] : diffLines(content(before), content(shown));
  return [heading + caveat, ...diff.map((line) => `    ${line}`), ''];
}

function stepLines(step: Step): string[] {
  const { actions, outcome, stop, notes = [] } = step;
  const lines = actions.map(({ system, words }) =>
    system === 'kube' ? `  ${printable(words)}` : colors.yellow(`! ${printable(words)}`),
  );
  if (
    outcome &&
    outcome.type !== 'done' &&
    (outcome.type !== 'wait' || outcome.message || actions.length > 0)
  ) {
    const line = printable(`  ${actions.length > 0 ? 'then ' : ''}${describeOutcome(outcome)}`);
    lines.push(outcome.type === 'wait' ? colors.dim(line) : colors.red(line));
  }
  lines.push(...notes.map((note) => colors.cyan(printable(`* ${note}`))));
  if (stop) lines.push(colors.cyan(printable(`? the plan stops here: ${stop}`)));
  if (lines.length === 0) return [];
  const title = step.kind ? `${step.kind} ${placeOf(step)}` : step.function;
  return [colors.bold(printable(title)), ...lines.map((line) => `  ${line}`), ''];
}

function summary(plan: Plan): string {
  const { objects, steps } = plan;
  const count = (action: string): number => objects.filter((each) => each.action === action).length;
  const outside = steps.flatMap(({ actions }) => actions).filter(({ system }) => system !== 'kube');
  const failing = steps.filter(({ outcome }) => outcome?.type === 'failed').length;
  const caveat =
    failing > 0 ? ` ${counted(failing, 'pass', 'passes')} would fail, so the plan is incomplete.` : '';
  if (!hasChanges(plan))
    return `No changes (${counted(steps.filter(({ kind }) => kind).length, 'object')} checked).${caveat}`;
  return (
    `Plan: ${count('create')} to create, ${count('update')} to update, ${count('delete')} to delete, ` +
    `${counted(outside.length, 'effect')} outside the cluster. Nothing was changed.${caveat}`
  );
}

function describeCost({ hourly, currency }: NonNullable<Plan['cost']>[number]): string {
  const [hour, month] = [
    formatPrice(Math.abs(hourly), currency),
    formatPrice(Math.abs(hourly) * 730, currency, 2),
  ];
  return printable(`Cost: ${hour} an hour ${hourly > 0 ? 'more' : 'less'}, or up to ${month} a month.`);
}

/** The diffs come first, so that the list of actions stays on the screen. */
export const planLines = (plan: Plan): string[] => [
  ...plan.objects.flatMap(objectLines),
  ...plan.assumptions.flatMap((each) => [printable(`Assuming that ${each}.`), '']),
  ...plan.steps.flatMap(stepLines),
  ...(plan.cost ?? []).map(describeCost),
  summary(plan),
];
