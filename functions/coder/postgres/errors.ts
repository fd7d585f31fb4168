import { MINUTE, SECOND, Stop, wait } from '../../../shared/index.ts';

/** On a first start each of these errors ends within seconds, so we retry soon and slow down to this interval. */
const SLOWEST_MS = {
  DatabaseNotFound: 30 * SECOND,
  DatabaseUnavailable: 30 * SECOND,
  DatabaseNotMigrated: 30 * SECOND,
  DatabaseLoginRefused: 2 * MINUTE,
};
export type Trouble = keyof typeof SLOWEST_MS;

export const databaseError = (reason: Trouble, message: string): Stop =>
  new Stop(wait(SECOND / 2, reason, message, SLOWEST_MS[reason]));

export const WRONG_PASSWORD = '28P01';
const NOT_MIGRATED =
  "the database lacks Coder's tables or columns, which Coder 2.30 or later makes when it starts";
const BY_SQLSTATE: Record<string, { reason: Trouble; message: string }> = {
  [WRONG_PASSWORD]: {
    reason: 'DatabaseLoginRefused',
    message: "the database refused the URL's user or password",
  },
  '3D000': { reason: 'DatabaseNotFound', message: "the server has no database of the URL's name" },
  '42P01': { reason: 'DatabaseNotMigrated', message: NOT_MIGRATED },
  '42703': { reason: 'DatabaseNotMigrated', message: NOT_MIGRATED },
};

/** Advice for the errors that have a specific fix. */
export const troubleIn = (error: unknown) =>
  error instanceof Error && 'code' in error ? BY_SQLSTATE[String(error.code)] : undefined;
