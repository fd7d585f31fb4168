import type * as z from 'zod';

/** An expected failure. Its message is one line that names the cause and, where there is one, the fix. */
export class OutboardError extends Error {}

/** Wrong use or bad input: exit code 2. */
export class InputError extends OutboardError {}

/** An error may quote a server's whole answer, such as a proxy's HTML page. */
export const MAX_ERROR_TEXT = 2000;

export function messageOf(error: unknown): string {
  // A refused dual-stack connection has its causes inside and no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** `spec.ports[0].name: must not be empty`, for the first few problems. */
export function describeIssues(error: z.ZodError, root = ''): string {
  const shown = error.issues.slice(0, 3).map(({ path, message }) => {
    const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
    const field = (root + steps.join('')).replace(/^\./, '');
    return field ? `${field}: ${message}` : message;
  });
  const more = error.issues.length - shown.length;
  return shown.join('; ') + (more > 0 ? ` (and ${more} more)` : '');
}
