import { ARCH, BETA_ZONE, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, OS, REGION, ZONE } from './labels.ts';
import {
  narrow,
  requirementOf,
  type Expression,
  type Labels,
  type Requirement,
  type Requirements,
} from './requirements.ts';

const BETA_LABELS = {
  'beta.kubernetes.io/arch': ARCH,
  'beta.kubernetes.io/os': OS,
  'beta.kubernetes.io/instance-type': INSTANCE_TYPE,
  [BETA_ZONE]: ZONE,
  'failure-domain.beta.kubernetes.io/region': REGION,
};

/** The node labels of Kubernetes and of one cloud: which a launch decides, and which are names for another. */
export class LabelSchema {
  /** Labels that a launch decides, so a claim may leave them open. */
  readonly wellKnown: ReadonlySet<string>;
  readonly #aliases: ReadonlyMap<string, string>;

  constructor(cloud: { wellKnown?: readonly string[]; aliases?: Record<string, string> } = {}) {
    this.#aliases = new Map(Object.entries({ ...BETA_LABELS, ...cloud.aliases }));
    this.wellKnown = new Set([
      ...this.#aliases.values(),
      NODE_POOL,
      CAPACITY_TYPE,
      'node.kubernetes.io/windows-build',
      ...(cloud.wellKnown ?? []),
    ]);
  }

  normalizeKey(key: string): string {
    return this.#aliases.get(key) ?? key;
  }

  /** With each alias replaced by its main name. Where a node has both, the main one wins. */
  normalize(labels: Labels = {}): Record<string, string> {
    const normalized: Record<string, string> = {};
    for (const [key, value] of Object.entries(labels)) {
      const main = this.normalizeKey(key);
      normalized[main] = labels[main] ?? value;
    }
    return normalized;
  }

  /** Expressions on one label, under any of its names, combine by intersection. */
  requirementsOf(expressions: readonly Expression[] = []): Requirements {
    const all = new Map<string, Requirement>();
    for (const expression of expressions)
      narrow(all, this.normalizeKey(expression.key), requirementOf(expression));
    return all;
  }

  /** For a node's labels, or a `nodeSelector`. */
  requirementsOfLabels(labels: Labels = {}): Requirements {
    return this.requirementsOf(
      Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    );
  }
}
