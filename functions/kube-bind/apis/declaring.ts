import { kinds, MINUTE, watch, type Column, type PolicyRule } from '../../../shared/index.ts';
import { EXPORTED, EXPORTS_FEATURE } from './names.ts';

// What the declarations share.

export const rule = (group: string, resource: string, verbs: string): PolicyRule => ({
  apiGroups: [group],
  resources: [resource],
  verbs: verbs.split(' '),
});

export const WITH_EXPORTS = {
  family: 'kube-bind',
  feature: EXPORTS_FEATURE,
  categories: ['kube-bindings'],
  unknownFields: 'stall' as const,
};

export const EXPIRY_SWEEP = { name: 'request-expiry', everyMs: 5 * MINUTE };

export const READY_COLUMNS: Column[] = [
  { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
];

export const exportedCrds = watch(kinds.customResourceDefinitions, {
  labelSelector: `${EXPORTED}=true`,
  view: ({ metadata }) => [metadata.generation, metadata.deletionTimestamp],
});
