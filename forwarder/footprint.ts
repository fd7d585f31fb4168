import { setFlagsFromString } from 'node:v8';

/**
 * The forwarder keeps very little data, but by default V8 lets a busy process grow to twice its idle size. These
 * flags trade some speed for memory; `npm run bench -- forwarder` measures both.
 */
const FLAGS = [
  '--semi-space-growth-factor=1',
  '--heap-growing-percent=20',
  '--optimize-for-size',
  // The optimizing compilers use more memory than the code that they would compile.
  '--no-turbofan',
  '--no-maglev',
];

/** Only for a process that does nothing but forward. */
export function keepFootprintSmall(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
