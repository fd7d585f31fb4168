import * as z from 'zod';
import { MINUTE } from '../../../shared/index.ts';
import type { CoderClient } from './client.ts';

export const ENTITLEMENTS_SWEEP = { name: 'entitlements', everyMs: 2 * MINUTE };
export const ENTITLEMENTS_FRESH_MS = 2 * MINUTE;

const entitlementsSchema = z.object({
  features: z.record(z.string(), z.object({ entitlement: z.string().optional() })),
  has_license: z.boolean().optional(),
  trial: z.boolean().optional(),
});

export type Entitlements = z.infer<typeof entitlementsSchema>;

export const getEntitlements = (coder: CoderClient) =>
  coder.request(
    {
      method: 'GET',
      path: ['entitlements'],
      words: "read Coder's entitlements",
      bypassRateLimit: true,
      shared: true,
    },
    200,
    entitlementsSchema,
  );

export const isEntitled = (entitlement: string | undefined): boolean =>
  entitlement === 'entitled' || entitlement === 'grace_period';
