import { CallFailed, SECOND, type Context, type Io, type Secret } from '../../../shared/index.ts';
import type { Database } from './database.ts';
import { databaseError, troubleIn, type Trouble } from './errors.ts';
import type { Query } from './session.ts';
import {
  deleteToken,
  grantRoles,
  leaveOrganizations,
  lockUser,
  readStanding,
  replaceToken,
  type Standing,
} from './statements.ts';

const TIME_LIMIT_MS = 12 * SECOND;

interface Visit<T> {
  verb: 'INSPECT' | 'GRANT' | 'LEAVE' | 'ISSUE' | 'REVOKE';
  words: string;
  token?: Secret;
  work(query: Query, io: Io): Promise<T>;
}
type Answer<T> = { result?: T; trouble?: { reason: Trouble; message: string } };

/**
 * The operator's user in Coder's database, and one control plane's token. Each method is one transaction, and
 * each that writes ends by leaving the organizations that the user no longer needs.
 */
export class OperatorAccount {
  readonly #context: Context;
  readonly #database: Database;
  readonly #tokenName: string;

  constructor(context: Context, database: Database, tokenName: string) {
    this.#context = context;
    this.#database = database;
    this.#tokenName = tokenName;
  }

  async inspect(token?: Secret): Promise<Standing> {
    const standing = await this.#visit({
      verb: 'INSPECT',
      words: "look up the operator token in Coder's database",
      token,
      work: (query, io) => readStanding(query, this.#tokenName, token ? io.reveal(token) : ''),
    });
    return standing as Standing;
  }

  async grantRoles(): Promise<void> {
    const now = this.#now();
    await this.#visit({
      verb: 'GRANT',
      words: "restore the operator's roles in Coder's database",
      work: (query) => grantRoles(query, now),
    });
  }

  async leaveOrganizations(): Promise<void> {
    await this.#visit({
      verb: 'LEAVE',
      words: "take the operator's user out of the organizations that it does not need",
      work: async () => {},
    });
  }

  /** Also grants the roles. The previous token stops working at once. */
  async issue(token: Secret): Promise<void> {
    const now = this.#now();
    await this.#visit({
      verb: 'ISSUE',
      words: "write a new operator token to Coder's database",
      token,
      work: async (query, io) => {
        const userId = await grantRoles(query, now);
        await replaceToken(query, { userId, tokenName: this.#tokenName, token: io.reveal(token), now });
      },
    });
  }

  async revoke(): Promise<void> {
    await this.#visit({
      verb: 'REVOKE',
      words: "revoke the operator token in Coder's database",
      work: (query) => deleteToken(query, this.#tokenName),
    });
  }

  #now(): string {
    return new Date(this.#context.now()).toISOString();
  }

  async #visit<T>({ verb, words, token, work }: Visit<T>): Promise<T | undefined> {
    const database = this.#database;
    const { at } = database;
    const writes = verb !== 'INSPECT';
    const run = async (io: Io): Promise<Answer<T>> => {
      // The driver is loaded on first use, because few passes need it.
      const { inTransaction } = await import('./session.ts');
      try {
        if (!writes)
          return { result: await inTransaction(io, database, 'READ ONLY', (query) => work(query, io)) };
        await inTransaction(io, database, 'READ WRITE', async (query) => {
          await lockUser(query);
          await work(query, io);
          await leaveOrganizations(query);
        });
        return {};
      } catch (error) {
        // A write that returns is counted as a change, so only a read returns its error as a value.
        const trouble = writes ? undefined : troubleIn(error);
        if (trouble) return { trouble };
        throw error;
      }
    };
    const answer = await this.#context
      .call<Answer<T>>({
        system: 'postgres',
        endpoint: `the database at ${database.host}:${database.port}${'pod' in at ? ` in namespace ${at.pod.namespace}` : ''}`,
        target: `${verb} ${database.host}:${database.port}/${this.#tokenName}`,
        input: { token },
        writes,
        words,
        timeoutMs: TIME_LIMIT_MS,
        run,
        assume: writes ? () => ({}) : undefined,
      })
      .catch((error: unknown) => {
        throw error instanceof CallFailed ? databaseError('DatabaseUnavailable', error.message) : error;
      });
    if (answer.trouble) throw databaseError(answer.trouble.reason, answer.trouble.message);
    return answer.result;
  }
}
