import * as z from 'zod';
import { fields } from '../../../shared/index.ts';

const secretKeyRef = z.object({
  name: z.string().min(1).describe("Name of a Secret in the request's namespace."),
  key: z.string().describe('The entry in that Secret. Empty means `kubeconfig`.'),
});

export const spec = fields.withRules(
  z
    .object({
      author: z.string().describe('Who asks, for audit. It is not verified.'),
      clusterIdentity: z
        .object({
          identity: z
            .string()
            .optional()
            .describe("Picks the consumer's namespace. By convention the UID of its kube-system namespace."),
          prettyName: z
            .string()
            .optional()
            .describe("The consumer's display name. The default is the request's name."),
        })
        .describe('The consumer cluster.'),
      templateRef: z
        .object({ name: z.string().describe('Name of an APIServiceExportTemplate.') })
        .optional()
        .describe('The APIs to ask an export of.'),
      kubeconfigSecretRef: secretKeyRef
        .optional()
        .describe('Where the response goes. The default is NAME-binding-response, key binding-response.'),
      ttlAfterFinished: z
        .string()
        .optional()
        .describe(
          'How long the request stays once it is final, such as 300s or 1h30m. The default is for ever.',
        ),
    })
    .describe('A one-shot request for a namespace on this cluster, and a credential for it.'),
  {
    rule: "self.clusterIdentity.?identity.orValue('') != ''",
    message: "clusterIdentity.identity is empty; give the UID of the consumer's kube-system namespace",
  },
);
export type Spec = z.infer<typeof spec>;

export const status = z
  .object({
    phase: z.enum(['Pending', 'Failed', 'Succeeded']).optional().describe('Failed and Succeeded are final.'),
    kubeconfigSecretRef: secretKeyRef.optional().describe('Where the response is.'),
    namespace: z.string().optional().describe("The consumer's namespace."),
    completionTime: fields.time.optional().describe('When the phase became final.'),
    conditions: fields.conditions,
  })
  .describe('How the request stands.');
export type Status = z.infer<typeof status>;
