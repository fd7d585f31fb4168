import * as z from 'zod';
import { keySchema, type Key } from '../operator/key.ts';

export const MESSAGE_VERSION = 1;

export const deferralSchema = z.object({
  /** How often it was put off because its cluster or endpoint was using its whole share. */
  deferrals: z.number().optional(),
  /** The slow endpoint that it needs a slot for. */
  waitsFor: z.string().optional(),
});
export type Deferral = z.infer<typeof deferralSchema>;

export const keyMessageSchema = z.object({
  schemaVersion: z.literal(MESSAGE_VERSION, { error: 'unknown schema version' }),
  key: keySchema,
  /** For people, in logs and history. A pass never sees it. */
  cause: z.string().default('unknown'),
  /** Any finished pass with a higher number makes this message needless. Set once, never changed. */
  after: z.number().optional(),
  /** Not before this time, in epoch milliseconds. */
  at: z.number().optional(),
  /** How often it was put back. */
  tries: z.number().optional(),
  /** `uid@resourceVersion` of the change behind it. */
  echo: z.string().optional(),
  ...deferralSchema.shape,
});
export type KeyMessage = z.infer<typeof keyMessageSchema>;

export const keyMessage = (key: Key, cause: string, echo?: string): KeyMessage => ({
  schemaVersion: MESSAGE_VERSION,
  key,
  cause,
  echo,
});
