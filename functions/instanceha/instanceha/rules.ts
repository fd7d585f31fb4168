import type { fields } from '../../../shared/index.ts';

const cloudOf = (object: string): string =>
  `(has(${object}.spec) && ${object}.spec.openStackCloud != '' ? ${object}.spec.openStackCloud : 'default')`;
const portOf = (name: string, fallback: number): string => `self.?spec.?${name}.orValue(${fallback})`;

/**
 * What a CRD can check of `validation.ts`. A rule sees neither the object's namespace nor other objects, so only the
 * pass checks the topology's namespace, and that two objects do not share a cloud.
 */
export const rules: fields.Rule[] = [
  {
    // An object that the pass has refused for its cloud must be able to get another one.
    rule:
      `${cloudOf('self')} == ${cloudOf('oldSelf')} || ` +
      '(has(oldSelf.status) && has(oldSelf.status.conditions) && size(oldSelf.status.conditions) > 0 && ' +
      "has(oldSelf.status.conditions[0].message) && oldSelf.status.conditions[0].message.contains('spec.openStackCloud:'))",
    message: 'spec.openStackCloud cannot be changed; create another InstanceHa',
  },
  {
    rule: `${portOf('instanceHaKdumpPort', 7410)} != ${portOf('instanceHaHeartbeatPort', 7411)}`,
    message: 'spec.instanceHaHeartbeatPort must differ from instanceHaKdumpPort',
  },
  {
    rule: "oldSelf.hasValue() || self.metadata.name.matches('^[a-z][a-z0-9-]{0,54}$')",
    message: 'its name must start with a letter, and have no dots and at most 55 characters',
  },
];

export const CIPHER_RULE: fields.Rule = {
  rule: "!self.matches('(?i)(^|:)[+]*(([AE]?NULL|ALL)(:|$)|@SECLEVEL=0)')",
  message: 'NULL, eNULL, aNULL, ALL and @SECLEVEL=0 allow weak ciphers',
};
