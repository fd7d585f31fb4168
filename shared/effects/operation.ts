import type { SecretReference } from '../config/fields.ts';
import type { Connection } from '../kube/connection.ts';
import { OutboardError } from '../util/errors.ts';
import type { Text } from '../util/secret.ts';
import type { Table } from './table.ts';

/** The real clients. Only an operation's `run` receives them. */
export interface World {
  connection: Connection;
  table: Table;
  /** One of the installer's credentials. */
  credential(reference: SecretReference): Promise<string>;
}

export interface Io extends World {
  /** By the name that the function's declaration gives it, or by a reference from the settings. */
  credential(asked: SecretReference | string): Promise<string>;
  signal: AbortSignal;
  /** The plain text. Whatever is revealed is blanked out of this operation's errors. */
  reveal(text: Text, encoding?: BufferEncoding): string;
}

/** One call to the cluster, an outside API, a database or the cache. */
export interface Operation<T> {
  /** Who is called: `kube`, `cache`, or the name of an outside system. */
  system: string;
  /** What is called, such as `GET /servers/7`. Replay matches calls by system, target and occurrence. */
  target: string;
  /**
   * The server that is called, for people and with no secret: "the database at db:5432". Calls that name the same one
   * share a circuit breaker. The default is `system`, with the host of a URL in `target`.
   */
  endpoint?: string;
  /** The arguments: JSON, and secret handles. */
  input?: unknown;
  writes: boolean;
  /** A write that is meant to be made again and again, such as a heartbeat. It is never slowed or stopped. */
  recurring?: boolean;
  /** The effect in plain words, in the imperative: "revoke key ci". */
  words: string;
  /** Whether `outboard history` lists this write. The default is true, unless it is `recurring`. */
  notable?: boolean;
  /** The Kubernetes object that a write is about, as `Kind/namespace/name`. */
  about?: string;
  /** The result is a `Reply`, so a test can put any status in its place. */
  http?: boolean;
  /** For an `http` read that many objects make alike: passes that run at the same time may share one answer. */
  shared?: boolean;
  timeoutMs?: number;
  /** Returns JSON and secret handles, and changes nothing else that the reconciler can see. */
  run(io: Io): Promise<T>;
  /**
   * The result that `plan` goes on with, for a write, or for a read of what a write has just made.
   * At a write without it, `plan` stops.
   */
  assume?(): T;
}

/** A value that the same code might not produce again: the time, a random draw, a secret's digest. */
export interface Computation<T> {
  source: 'clock' | 'random' | 'secret';
  purpose: string;
  input?: readonly Text[];
  run(): T;
}

/**
 * Sees, and may replace, every call and computation of a pass. Planning, recording, replay and fault injection are
 * interceptors.
 */
export interface Interceptor {
  call?<T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>): Promise<T>;
  compute?<T>(computation: Computation<T>, next: () => T): T;
}

/** A call got no usable answer. If it was a write, it may still have happened. */
export class CallFailed extends OutboardError {}

/** What a pass has done so far. */
export interface Trace {
  echoes: string[];
  changes: string[];
  retryAfterMs: number;
  /** For `outboard history`. */
  notable?: { words: string; about?: string }[];
  /** What a loop has reported of nodes and spend. */
  usage?: unknown;
}
