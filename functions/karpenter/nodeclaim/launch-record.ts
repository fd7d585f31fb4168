import * as z from 'zod';
import type { KubeObject } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';

/** Written before a server is bought. A launched claim without it was inherited from the Go provider. */
export const LAUNCH = 'outboard.dev/launch';

const record = z.object({
  version: z.literal(1),
  type: z.string(),
  zone: z.string(),
  /** The cloud's operations that have yet to end. Unset while the reply to the purchase is not known. */
  actions: z.array(z.union([z.int(), z.string()])).optional(),
  /** One `offeringKey` for each order that the cloud refused for no known reason. */
  refused: z.array(z.string()).optional(),
});
export type LaunchRecord = z.infer<typeof record>;

export const launchRecordOf = ({ metadata }: KubeObject): LaunchRecord | undefined =>
  record.safeParse(parseJson(metadata.annotations?.[LAUNCH])).data;

export const launchAnnotation = ({ type, zone, actions, refused }: Omit<LaunchRecord, 'version'>) => ({
  [LAUNCH]: JSON.stringify({ version: 1, type, zone, actions, refused }),
});
