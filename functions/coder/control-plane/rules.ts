import type { fields } from '../../../shared/index.ts';

/** Those checks of `problemIn` that the API server can make. The pass repeats them, for a CRD that lacks these. */
export const SPEC_RULES: fields.Rule[] = [
  {
    rule: '!has(self.expose) || !has(self.expose.ingress) || !has(self.expose.gateway)',
    message: 'expose: set ingress or gateway, not both',
  },
  {
    rule: '!has(self.database) || has(self.database.connectionSecretRef.key)',
    message: 'database.connectionSecretRef needs a key',
  },
  {
    rule: "self.?expose.?ingress.?tls.?wildcardSecretName.orValue('') == '' || has(self.expose.ingress.wildcardHost)",
    message: 'expose.ingress.tls.wildcardSecretName needs expose.ingress.wildcardHost',
  },
  {
    rule: '!has(self.tls) || !has(self.tls.operatorAccess) || size(self.tls.?secretNames.orValue([])) > 0',
    message: 'tls.operatorAccess needs tls.secretNames',
  },
  {
    rule: '!has(self.tls) || !has(self.tls.operatorAccess) || has(self.tls.operatorAccess.caBundleRef) || has(self.tls.operatorAccess.serverName)',
    message: 'tls.operatorAccess needs caBundleRef or serverName',
  },
];

export const ENV_FROM_RULE: fields.Rule = {
  rule: 'self.all(each, !has(each.configMapRef) || !has(each.secretRef))',
  message: 'an entry has both configMapRef and secretRef; make it two entries',
};
