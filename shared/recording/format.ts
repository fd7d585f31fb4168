import * as z from 'zod';
import { keySchema } from '../operator/key.ts';
import { outcomeSchema, unfinishedSchema } from '../operator/outcome.ts';
import { describeIssues, InputError } from '../util/errors.ts';
import { isJsonObject } from '../util/json.ts';

export const FORMAT = 'outboard-recording';
export const RECORDING_VERSION = 1;

const callSchema = z.object({
  system: z.string(),
  target: z.string(),
  words: z.string(),
  input: z.unknown().optional(),
  /** Its place in the order in which the answers came; absent if none came before the pass ended. */
  answered: z.number().optional(),
  result: z.unknown().optional(),
  error: z.string().optional(),
  /** The error was a decision, such as that of a limit, and not a failure. */
  stop: unfinishedSchema.optional(),
});
export type RecordedCall = z.infer<typeof callSchema>;

const valueSchema = z.object({
  source: z.enum(['clock', 'random', 'secret']),
  purpose: z.string(),
  input: z.unknown().optional(),
  result: z.unknown().optional(),
});
export type RecordedValue = z.infer<typeof valueSchema>;

const recordingSchema = z.object({
  format: z.literal(FORMAT),
  version: z.literal(RECORDING_VERSION),
  function: z.string(),
  event: z.object({
    key: keySchema,
    cause: z.string(),
    at: z.string().refine((text) => !Number.isNaN(Date.parse(text)), 'must be a time'),
  }),
  outcome: outcomeSchema,
  settings: z.record(z.string(), z.unknown()),
  /** In the order in which they were made. */
  calls: z.array(callSchema),
  /** Clock readings, random draws and answers about secrets, in order. */
  values: z.array(valueSchema),
});

/** One pass. Wherever it had a secret, this has `{ "$secret": n }`, with the same n for the same value. */
export type Recording = z.infer<typeof recordingSchema>;

export const isRecording = (value: unknown): boolean => isJsonObject(value) && value.format === FORMAT;

/** `where` names the file, or its line for the field at a path. */
export function readRecording(value: unknown, where: (path: readonly PropertyKey[]) => string): Recording {
  if (!isJsonObject(value) || !isRecording(value))
    throw new InputError(`${where([])}: not a recording; make one with \`outboard run --record DIR\``);
  if (value.version !== RECORDING_VERSION) {
    const problem = `a recording of version ${JSON.stringify(value.version)}, and this release reads ${RECORDING_VERSION}`;
    throw new InputError(`${where(['version'])}: ${problem}; replay it with the Outboard that made it`);
  }
  const { data, error } = recordingSchema.safeParse(value);
  if (data) return data;
  throw new InputError(
    `${where(error.issues[0]?.path ?? [])}: the recording is damaged: ${describeIssues(error)}`,
  );
}

/** JSON with one call a line, which stays small and can still be read and searched. */
export function recordingText({ calls, values, ...head }: Recording): string {
  const list = (items: unknown[]): string => `[\n${items.map((item) => JSON.stringify(item)).join(',\n')}\n]`;
  return `${JSON.stringify(head).slice(0, -1)},\n"calls":${list(calls)},\n"values":${list(values)}}\n`;
}
