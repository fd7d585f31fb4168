import * as z from 'zod';
import { fields } from '../../../shared/index.ts';
import { optionalText, secretKeyRef, workloadFields, workloadStatus } from '../common/fields.ts';

/** Each becomes a segment of an address in Coder's API. */
const nameInCoder = fields.withRules(z.string().max(128), {
  rule: "!self.matches('[/%]')",
  message: 'must not contain "/" or "%"',
});
const keyName = fields.withRules(nameInCoder, {
  rule: "!self.matches('^(?i:built-in|user-auth|psk)$')",
  message: 'Coder reserves built-in, user-auth and psk',
});

export const spec = z
  .object({
    controlPlaneRef: z
      .object({ name: optionalText('Name of a CoderControlPlane in the same namespace.') })
      .describe('The Coder that the daemons join.'),
    organizationName: nameInCoder.optional().describe('The organization in Coder. The default is `default`.'),
    bootstrap: z
      .object({
        credentialsSecretRef: secretKeyRef.describe('Holds the session token, by default under `token`.'),
      })
      .optional()
      .describe("A session token to use instead of the control plane's operator token."),
    key: z
      .object({
        name: keyName.optional().describe("Its name in Coder. The default is this object's name."),
        secretName: z
          .string()
          .max(253)
          .optional()
          .describe('The Secret that keeps it. The default is NAME-provisioner-key.'),
        secretKey: z.string().max(253).optional().describe('The entry in that Secret. The default is `key`.'),
      })
      .optional()
      .describe('The provisioner key that the daemons sign in with.'),
    tags: fields.stringMap
      .optional()
      .describe('Tags of the key, which route jobs. Changing them issues a new key.'),
    image: optionalText("Container image. The default is the control plane's."),
    ...workloadFields,
    resources: fields.resources.optional().describe('Requests and limits of the container.'),
    terminationGracePeriodSeconds: fields.int64
      .min(0)
      .optional()
      .describe('Time to finish a running job. The default is 600.'),
  })
  .describe('A pool of external provisioner daemons.');
export type Spec = z.infer<typeof spec>;

const pendingKey = z.object({
  controlPlaneRefName: z.string().describe('The control plane that issued it.'),
  controlPlaneUID: optionalText("That control plane's UID."),
  coderURL: z.string().describe('Where Coder was called.'),
  organizationName: z.string().describe("The key's organization."),
  organizationID: optionalText('ID of that organization.'),
  keyName: z.string().describe('Name of the key in Coder.'),
  keyID: optionalText('ID of the key, if Coder confirmed it.'),
  unpublished: z.boolean().optional().describe('Whether it may not have reached the Secret.'),
});

export const status = z
  .object({
    ...workloadStatus,
    conditions: fields.conditions,
    secretRef: secretKeyRef.optional().describe('Where the key is kept.'),
    organizationID: optionalText("ID of the key's organization."),
    provisionerKeyID: optionalText('ID of the key in Coder.'),
    organizationName: optionalText('The organization that the key was issued in, as the spec spelt it.'),
    provisionerKeyName: optionalText('Name of the key in Coder.'),
    tagsHash: optionalText('Hash of the tags that the key was issued with.'),
    controlPlaneRefName: optionalText('The control plane that the key was issued by.'),
    controlPlaneURL: optionalText("That control plane's URL at the time."),
    controlPlaneUID: optionalText(
      "That control plane's UID. It is kept up to date if the Go operator wrote it.",
    ),
    pendingKeys: z.array(pendingKey).optional().describe('Keys that the Go operator has not revoked yet.'),
  })
  .describe('What the last pass found.');
export type Status = z.infer<typeof status>;
