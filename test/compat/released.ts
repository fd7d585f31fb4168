import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export const releasedPath = (name) => join(import.meta.dirname, 'released', name);

export const released = (name) => JSON.parse(readFileSync(releasedPath(name), 'utf8'));
