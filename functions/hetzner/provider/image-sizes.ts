import * as z from 'zod';
import { parseJson } from '../../../shared/util/json.ts';
import type { HCloudNodeClass } from '../api/node-class.ts';
import type { Image } from '../api/schemas.ts';

/** On a class. It is an annotation because upstream's CRD has no such field in its status. */
export const IMAGE_SIZES = 'outboard.dev/image-sizes';
/** Every server type has at least this much, so a smaller image needs no note. */
const SMALLEST_DISK_GB = 20;

/** By image ID. */
const record = z.object({ version: z.literal(1), diskGB: z.record(z.string(), z.number()) });

export function imageSizesAnnotation(images: readonly Image[]): string | undefined {
  const large = images.filter(({ disk_size }) => (disk_size ?? 0) > SMALLEST_DISK_GB);
  const diskGB = Object.fromEntries(large.map(({ id, disk_size }) => [id, disk_size]));
  return large.length > 0 ? JSON.stringify({ version: 1, diskGB }) : undefined;
}

/** By architecture: the disk that the class's image needs. A snapshot is as large as the disk that it was made from. */
export function leastDiskOf({ metadata, status }: HCloudNodeClass): Record<string, number | undefined> {
  const sizes = record.safeParse(parseJson(metadata.annotations?.[IMAGE_SIZES])).data?.diskGB;
  return Object.fromEntries(
    (status?.resolvedImages ?? []).map(({ architecture, imageID }) => [architecture, sizes?.[imageID]]),
  );
}
