import type { V1LabelSelector } from '@kubernetes/client-node';

export type Matcher = (labels: Readonly<Record<string, string>> | undefined) => boolean;

/** As in Kubernetes, no selector matches nothing and an empty one everything. */
export function matcherOf(selector: V1LabelSelector | undefined): Matcher {
  if (!selector) return () => false;
  const tests = [
    ...Object.entries(selector.matchLabels ?? {}).map(([key, value]) => ({
      key,
      operator: 'In',
      values: [value],
    })),
    ...(selector.matchExpressions ?? []),
  ];
  return (labels = {}) =>
    tests.every(({ key, operator, values = [] }) => {
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
      if (operator === 'Exists') return value !== undefined;
      if (operator === 'DoesNotExist') return value === undefined;
      const listed = value !== undefined && values.includes(value);
      return operator === 'In' ? listed : operator === 'NotIn' && !listed;
    });
}
