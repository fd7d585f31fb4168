import type { Hetzner } from '../api/client.ts';
import type { Spec, Status } from '../api/node-class.ts';
import { image as imageSchema, type Image } from '../api/schemas.ts';
import { selectorOf } from '../provider/server-labels.ts';

const ARCHITECTURES = ['x86', 'arm'];

type Selector = Spec['imageSelector'];

/** One listing serves both architectures. */
export async function resolveImages(hetzner: Hetzner, selector: Selector) {
  const images = await hetzner.list('images', imageSchema, {
    type: selector.family === 'ubuntu' ? 'system' : 'snapshot',
    status: 'available',
    label_selector: selectorOf(selector.selector),
  });
  const picked = pickImages(images, selector);
  return { picked, details: images.filter(({ id }) => picked.some(({ imageID }) => imageID === id)) };
}

export function pickImages(images: readonly Image[], selector: Selector): Required<Status>['resolvedImages'] {
  const best = images
    .filter(({ description }) => describes(description.toLowerCase(), selector))
    .sort((a, b) =>
      selector.family === 'ubuntu'
        ? (b.os_version ?? '').localeCompare(a.os_version ?? '', 'en', { numeric: true })
        : Date.parse(b.created) - Date.parse(a.created),
    );
  return ARCHITECTURES.flatMap((architecture) => {
    const imageID = best.find((each) => each.architecture === architecture)?.id;
    return imageID === undefined ? [] : [{ architecture, imageID }];
  });
}

/** No digit may adjoin the version, so that 1.1 does not match 1.13. */
function describes(description: string, { family, version }: Selector): boolean {
  const literal = version?.toLowerCase().replace(/[^a-z0-9]/g, '\\$&');
  return (
    description.includes(family) && (!literal || new RegExp(`(?<!\\d)${literal}(?!\\d)`).test(description))
  );
}
