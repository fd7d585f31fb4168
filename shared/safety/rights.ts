import type { Right } from '../runtime/declaration.ts';

/** What every function needs for the checks that come before a pass. */
export const SAFETY_RIGHTS: Right[] = [];
