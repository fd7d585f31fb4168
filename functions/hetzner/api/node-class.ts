import * as z from 'zod';
import { clusterKind, fields, type Resource } from '../../../shared/index.ts';

export const spec = z
  .object({
    locations: z.array(z.string()).min(1).describe('Hetzner locations, such as nbg1. Each is a zone.'),
    imageSelector: z
      .object({
        family: z.enum(['talos', 'ubuntu']).describe("Hetzner's Ubuntu images, or your Talos snapshots."),
        version: z.string().optional().describe("A version that the image's description must name."),
        selector: fields.stringMap.optional().describe('Labels that the image must have.'),
      })
      .describe('Picks one image for each architecture.'),
    networkID: fields.int64.min(1).describe('The private network that each server joins.'),
    firewallIDs: z.array(fields.int64).optional().describe('Firewalls to apply to the public interface.'),
    sshKeyIDs: z.array(fields.int64).optional().describe('SSH keys for root.'),
    placementGroupStrategy: z
      .enum(['spread', 'none'])
      .default('spread')
      .describe("Whether a pool's servers are kept on different hosts."),
    labels: fields.stringMap.optional().describe('Put on the server, not on the Node.'),
    userData: fields.text.optional().describe('Given to the server unchanged. At most 32 KiB.'),
    userDataSecretRef: z
      .object({
        namespace: z.string().describe('Namespace of the Secret.'),
        name: z.string().describe('Name of the Secret.'),
        key: z.string().describe('Entry in the Secret.'),
      })
      .optional()
      .describe('A Secret to use instead of userData.'),
    enablePublicIPv4: z.boolean().default(true).describe('Whether servers get a public IPv4 address.'),
    enablePublicIPv6: z.boolean().default(true).describe('Whether servers get a public IPv6 network.'),
  })
  .describe('How Hetzner servers are set up.');
export type Spec = z.infer<typeof spec>;

export const status = z
  .object({
    conditions: fields.conditions,
    resolvedImages: z
      .array(
        z.object({
          architecture: z.string().describe('x86 or arm.'),
          imageID: fields.int64.describe('ID of the image.'),
        }),
      )
      .optional()
      .describe('The images that new servers start from.'),
  })
  .describe('What the last check found.');
export type Status = z.infer<typeof status>;

/** Hetzner attaches firewalls to a public interface only. */
export const firewallsOf = ({ firewallIDs = [], enablePublicIPv4, enablePublicIPv6 }: Spec): number[] =>
  enablePublicIPv4 || enablePublicIPv6 ? firewallIDs : [];

export type HCloudNodeClass = Resource<Spec, Status>;

export const nodeClasses = clusterKind<HCloudNodeClass>(
  'karpenter.hetzner.cloud/v1',
  'HCloudNodeClass',
  'hcloudnodeclasses',
);
