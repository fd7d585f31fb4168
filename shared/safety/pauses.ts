import * as z from 'zod';
import { parseJson } from '../util/json.ts';

const EVERY = '_all';
export const DISRUPTION = 'disruption';

/** What a pause covers. A field that is left out means all. */
export interface Scope {
  cluster?: string;
  /** An operator's name, or `disruption`. */
  part?: string;
}

const noteSchema = z.object({ reason: z.string().optional(), at: z.string().optional() });

export type Pause = Scope & z.infer<typeof noteSchema>;

/** One entry per pause, so that two people who pause at once cannot undo each other. */
export interface PauseStore {
  list(): Promise<Pause[]>;
  put(pause: Pause): Promise<void>;
  remove(scope: Scope): Promise<void>;
  /** The flags that point `outboard resume` at this store. */
  readonly flags: string;
}

export const entryName = ({ cluster = EVERY, part = EVERY }: Scope): string => `${cluster}.${part}`;

export const entryValue = ({ reason, at }: Pause): string => JSON.stringify({ version: 1, reason, at });

/** Only the name decides what is paused, so that an unreadable value cannot lift a pause. */
export function readEntry(name: string, value: string): Pause {
  const [cluster, part] = name.split('.').map((step) => (step === EVERY ? undefined : step));
  return { ...noteSchema.safeParse(parseJson(value)).data, cluster, part };
}

export const covers = (pause: Scope, cluster: string, part: string): boolean =>
  (pause.cluster ?? cluster) === cluster && (pause.part ?? part) === part;

export function describeScope({ cluster, part }: Scope): string {
  const what = part === DISRUPTION ? 'node disruption' : part ? `operator ${part}` : 'all work';
  return cluster ? `${what} in cluster ${cluster}` : what;
}

export function resumeCommand({ cluster, part }: Scope, flags: string): string {
  const what = part === DISRUPTION ? '--disruption' : part && `--operator ${part}`;
  return ['outboard resume', flags, cluster && `--cluster ${cluster}`, what].filter(Boolean).join(' ');
}

export function describePause(pause: Pause, flags: string): string {
  const note = `${pause.at ? ` since ${pause.at}` : ''}${pause.reason ? ` (${pause.reason})` : ''}`;
  return `${describeScope(pause)} is paused${note}; \`${resumeCommand(pause, flags)}\` lifts it`;
}
