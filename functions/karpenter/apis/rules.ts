import type { fields } from '../../../shared/index.ts';

// What the API server can check by itself. The passes check it too, for a CRD that lacks these rules.

export const REQUIREMENT_RULES: fields.Rule[] = [
  {
    rule: "self.all(each, each.operator != 'In' || (has(each.values) && size(each.values) > 0))",
    message: 'In needs one or more values',
  },
  {
    rule: "self.all(each, !(each.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(each.values) && size(each.values) == 1))",
    message: 'Gt, Lt, Gte and Lte need one integer',
  },
];

export const POOL_REQUIREMENT_RULES: fields.Rule[] = [
  ...REQUIREMENT_RULES,
  {
    rule: "self.all(each, each.operator != 'In' || !has(each.minValues) || !has(each.values) || size(each.values) >= each.minValues)",
    message: 'In needs at least minValues values',
  },
  {
    rule: "self.all(each, each.key != 'karpenter.sh/nodepool' && each.key != 'kubernetes.io/hostname')",
    message: 'karpenter.sh/nodepool and kubernetes.io/hostname are reserved',
  },
];

export const BUDGET_RULE: fields.Rule = {
  rule: 'self.all(each, has(each.schedule) == has(each.duration))',
  message: 'schedule and duration go together',
};

export const POOL_RULES: fields.Rule[] = [
  { rule: '!has(self.replicas) || !has(self.weight)', message: 'a pool with replicas takes no weight' },
  {
    rule: "!has(self.replicas) || !has(self.limits) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",
    message: 'a pool with replicas can limit only nodes',
  },
];
