import * as z from 'zod';
import { fields } from '../../../shared/index.ts';
import {
  optionalText,
  secretKeyRef,
  serviceField,
  workloadFields,
  workloadStatus,
} from '../common/fields.ts';

const bootstrap = z.object({
  coderURL: z.string().describe('Where Coder is called to register the proxy.'),
  credentialsSecretRef: secretKeyRef.describe("An owner's session token, by default under `token`."),
  proxyName: optionalText("The proxy's name in Coder. The default is this object's name."),
  displayName: optionalText('What users see it as.'),
  icon: optionalText('URL or path of its icon.'),
  generatedTokenSecretName: optionalText(
    "The Secret that keeps the proxy's token. The default is NAME-proxy-token.",
  ),
});
export type Bootstrap = z.infer<typeof bootstrap>;

export const spec = fields.withRules(
  z
    .object({
      image: optionalText('Container image. The default is ghcr.io/coder/coder:latest.'),
      ...workloadFields,
      service: serviceField,
      primaryAccessURL: optionalText('Where the pods reach Coder. The default is bootstrap.coderURL.'),
      proxySessionTokenSecretRef: secretKeyRef
        .optional()
        .describe('The token of a proxy that you registered yourself, by default under `token`.'),
      bootstrap: bootstrap
        .optional()
        .describe('Has the proxy registered for you. It wins over proxySessionTokenSecretRef.'),
      derpOnly: z.boolean().optional().describe('Relay connections only, and serve no workspace apps.'),
    })
    .describe('A regional proxy for workspace traffic.'),
  {
    rule: 'has(self.bootstrap) || (has(self.primaryAccessURL) && has(self.proxySessionTokenSecretRef))',
    message: 'set bootstrap, or both primaryAccessURL and proxySessionTokenSecretRef',
  },
);
export type Spec = z.infer<typeof spec>;

export const status = z
  .object({
    ...workloadStatus,
    conditions: fields.conditions,
    registered: z.boolean().optional().describe('Whether Outboard has registered the proxy in Coder.'),
    proxyTokenSecretRef: secretKeyRef.optional().describe("Where the proxy's token is kept."),
  })
  .describe('What the last pass found.');
export type Status = z.infer<typeof status>;
