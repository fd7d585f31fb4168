import * as z from 'zod';

// Only what we read. Unknown fields are dropped, and states are plain text, so that the API may grow.

const amount = z.object({ net: z.string() }).nullish();
const labels = z.record(z.string(), z.string());

export const serverType = z.object({
  name: z.string(),
  cores: z.number(),
  memory: z.number(),
  disk: z.number(),
  cpu_type: z.string(),
  architecture: z.string(),
  prices: z.array(z.object({ location: z.string(), price_hourly: amount, price_monthly: amount })),
  locations: z
    .array(
      z.object({
        name: z.string(),
        available: z.boolean().nullish(),
        deprecation: z.object({ unavailable_after: z.string() }).nullish(),
      }),
    )
    .default([]),
});
export type ServerType = z.infer<typeof serverType>;

export const server = z.object({
  id: z.int(),
  name: z.string(),
  status: z.string(),
  created: z.string(),
  labels,
  image: z.object({ id: z.int() }).nullish(),
  server_type: serverType,
  location: z.object({ name: z.string() }).nullish(),
  private_net: z.array(z.object({ network: z.int().optional() })),
  public_net: z.object({ firewalls: z.array(z.object({ id: z.int().optional() })).nullish() }),
});
export type Server = z.infer<typeof server>;

export const image = z.object({
  id: z.int(),
  description: z.string(),
  created: z.string(),
  architecture: z.string(),
  os_version: z.string().nullish(),
  disk_size: z.number().nullish(),
});
export type Image = z.infer<typeof image>;

export const action = z.object({
  id: z.int(),
  status: z.string(),
  error: z.object({ code: z.string(), message: z.string() }).nullish(),
});
export type Action = z.infer<typeof action>;

export const placementGroup = z.object({ id: z.int(), name: z.string(), labels, servers: z.array(z.int()) });
export type PlacementGroup = z.infer<typeof placementGroup>;

export const createdServer = z.object({ server, action, next_actions: z.array(action).nullish() });

export const paging = z.object({
  meta: z.object({ pagination: z.object({ next_page: z.int().nullable() }) }),
});
