import { NODE_POOL } from '../../karpenter/apis/labels.ts';
import type { Labels } from '../../karpenter/apis/requirements.ts';
import type { Account } from '../api/account.ts';

const MANAGED_BY = 'karpenter.sh/managed-by';
export const CLUSTER = 'karpenter.sh/cluster';
export const CLAIM = 'karpenter.sh/nodeclaim';

const OURS = new Set([MANAGED_BY, CLUSTER, CLAIM, NODE_POOL]);
const NAME = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;
const SUBDOMAIN = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

/** What marks a server or a placement group as this cluster's, and as a pool's if one is given. */
export const ownerLabels = ({ clusterName }: Account, pool?: string): Labels => ({
  [MANAGED_BY]: 'karpenter',
  [CLUSTER]: clusterName,
  ...(pool && { [NODE_POOL]: pool }),
});

export const hasLabels = (labels: Labels, wanted: Labels): boolean =>
  Object.entries(wanted).every(([key, value]) => labels[key] === value);

export const selectorOf = (labels: Labels = {}): string | undefined =>
  Object.keys(labels)
    .sort()
    .map((key) => `${key}=${labels[key]}`)
    .join(',') || undefined;

export const isLabelValue = (value: string): boolean => value === '' || NAME.test(value);

/** Why Hetzner would refuse one of these labels, if it would. */
export function malformedLabel(labels: Labels = {}): string | undefined {
  const rule = 'at most 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end';
  for (const [key, value] of Object.entries(labels)) {
    const slash = key.indexOf('/');
    if (!NAME.test(key.slice(slash + 1)) || (slash >= 0 && !SUBDOMAIN.test(key.slice(0, slash))))
      return `the key ${JSON.stringify(key)} must be ${rule}, after an optional domain and slash`;
    if (!isLabelValue(value)) return `the value of ${key} must be ${rule}`;
  }
  return undefined;
}

/** The same for a class's own labels, which also must not collide with ours or Hetzner's. */
export function serverLabelProblem(labels: Labels = {}): string | undefined {
  const reserved = Object.keys(labels).find((key) => OURS.has(key) || key.startsWith('hetzner.cloud/'));
  return malformedLabel(labels) ?? (reserved && `the key ${reserved} is reserved; remove it`);
}
