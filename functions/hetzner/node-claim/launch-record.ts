import * as z from 'zod';
import { parseJson } from '../../../shared/json.ts';
import type { KubeObject } from '../../../shared/kube/types.ts';

/** Written before a server is bought. A launched claim without it was inherited from the Go provider. */
export const LAUNCH = 'outboard.dev/launch';

const record = z.object({
  version: z.literal(1),
  type: z.string(),
  zone: z.string(),
  /** Hetzner's actions that have yet to end. Unset while the reply to the purchase is not known. */
  actions: z.array(z.int()).optional(),
});
export type LaunchRecord = z.infer<typeof record>;

export const launchRecordOf = ({ metadata }: KubeObject): LaunchRecord | undefined =>
  record.safeParse(parseJson(metadata.annotations?.[LAUNCH])).data;

export const launchAnnotation = ({ type, zone, actions }: Omit<LaunchRecord, 'version'>) => ({
  [LAUNCH]: JSON.stringify({ version: 1, type, zone, actions }),
});
