import type { LabelSchema } from '../apis/label-schema.ts';
import { HOSTNAME, NODE_POOL } from '../apis/labels.ts';
import type { Spec } from '../apis/nodepool.ts';
import { isSatisfiable, type Expression } from '../apis/requirements.ts';

const NAME = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;
const DOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const COMPARISONS = ['Gt', 'Lt', 'Gte', 'Lte'];

type Problem = string | false | undefined;

function keyProblem(key: string): Problem {
  const [name = '', domain, ...more] = key.split('/').reverse();
  const valid = NAME.test(name) && (domain === undefined || DOMAIN.test(domain)) && more.length === 0;
  return !valid && `"${key}" is not a valid key`;
}

const valueProblem = (value = ''): Problem =>
  value !== '' && !NAME.test(value) && `"${value}" is not a valid label value`;

function labelKeyProblem(key: string, schema: LabelSchema): Problem {
  const reserved = /^([^/]*\.)?karpenter\.sh\//.test(key) && !schema.wellKnown.has(key);
  return (
    keyProblem(key) ||
    ((reserved || key === NODE_POOL || key === HOSTNAME) && `${key} is reserved; remove it`)
  );
}

function expressionProblem(
  { key, operator, values = [], minValues = 0 }: Expression,
  schema: LabelSchema,
): Problem {
  return (
    labelKeyProblem(key, schema) ||
    values.map(valueProblem).find(Boolean) ||
    (operator === 'In' &&
      new Set(values).size < Math.max(1, minValues) &&
      `In needs ${Math.max(1, minValues)} or more values`) ||
    (COMPARISONS.includes(operator) &&
      !/^\d+$/.test(values.join()) &&
      `${operator} needs one integer, 0 or more`)
  );
}

/** The first thing that is wrong with a pool, with the field that it is in. */
export function poolProblem(
  name: string,
  { template: { metadata, spec }, replicas, weight, limits = {} }: Spec,
  schema: LabelSchema,
): string | undefined {
  const taints = [...(spec.taints ?? []), ...(spec.startupTaints ?? [])];
  const checks: [string, Problem][] = [
    ['metadata.name', name.length > 63 && 'it becomes a label, so it may have 63 characters at most'],
    ['spec.weight', replicas !== undefined && weight !== undefined && 'a pool with replicas takes none'],
    [
      'spec.limits',
      replicas !== undefined &&
        Object.keys(limits).some((each) => each !== 'nodes') &&
        'a pool with replicas can limit only nodes',
    ],
    ...Object.entries(metadata?.labels ?? {}).map(([key, value]): [string, Problem] => [
      'spec.template.metadata.labels',
      labelKeyProblem(key, schema) || valueProblem(value),
    ]),
    ...spec.requirements.map((each, index): [string, Problem] => [
      `spec.template.spec.requirements[${index}]`,
      expressionProblem(each, schema),
    ]),
    ...[...schema.requirementsOf(spec.requirements)].map(([key, requirement]): [string, Problem] => [
      'spec.template.spec.requirements',
      !isSatisfiable(requirement) && `those on ${key} contradict each other`,
    ]),
    ...taints.map(({ key, value, effect }, index): [string, Problem] => [
      `spec.template.spec.${index < (spec.taints?.length ?? 0) ? 'taints' : 'startupTaints'}`,
      keyProblem(key) ||
        valueProblem(value) ||
        (taints.findIndex((each) => each.key === key && each.effect === effect) < index &&
          `${key}:${effect} is given twice`),
    ]),
  ];
  return checks.find(([, problem]) => problem)?.join(': ');
}
