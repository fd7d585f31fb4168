import type { PassRequest } from '../controller/pass.ts';
import type { KubeCall } from '../effects/kube-operation.ts';
import { MemoryTable } from '../effects/memory-table.ts';
import { CallFailed, type Interceptor, type Io, type Operation } from '../effects/operation.ts';
import type { Table } from '../effects/table.ts';
import type { Connection } from '../kube/connection.ts';
import { events } from '../kube/kinds.ts';
import { sameKind } from '../kube/types.ts';
import { isJsonObject, mapLeaves } from '../util/json.ts';
import { Secret, unseal } from '../util/secret.ts';
import { noMetrics, silentLog } from '../util/telemetry.ts';
import type { PassResult } from '../workqueue/work.ts';
import { isSame } from './changes.ts';
import type { Send } from './dry-run.ts';
import { Overlay } from './overlay.ts';
import { canBePlanned, planWrite, type Edit } from './writes.ts';

export interface Action {
  /** `kube`, or the outside system. */
  system: string;
  words: string;
}

export interface DraftedPass {
  result: PassResult;
  actions: Action[];
  edits: Edit[];
  /** The call whose result cannot be known without making it. Nothing after it was planned. */
  stoppedAt?: string;
}

type Notes = Omit<DraftedPass, 'result'>;

const kubeCallOf = ({ system, input }: Operation<unknown>): KubeCall | undefined =>
  system === 'kube' && isJsonObject(input) && 'verb' in input ? (input as unknown as KubeCall) : undefined;

function secretsIn(value: unknown): string[] {
  const found: string[] = [];
  mapLeaves(value, (leaf) => leaf instanceof Secret && found.push(unseal(leaf).toString()));
  return found;
}

/** The world as it would be after some passes. Reads go to the real one, and writes stay here. */
export class Draft {
  readonly overlay = new Overlay();
  /** Every secret value that went into the overlay, so that none comes out in a diff. */
  readonly revealed = new Set<string>();
  /** Secrets that exist only in the plan. No outside system would know them. */
  readonly #invented = new Set<string>();
  readonly #cache = new MemoryTable();
  readonly #checks: boolean;

  constructor({ checks }: { checks: boolean }) {
    this.#checks = checks;
  }

  async pass(request: PassRequest, run: (request: PassRequest) => Promise<PassResult>): Promise<DraftedPass> {
    const notes: Notes = { actions: [], edits: [] };
    const result = await run({
      ...request,
      world: { ...request.world, table: this.#over(request.world.table) },
      // This interceptor is the innermost, so that no other can turn a call back into a write.
      taps: [...request.taps, this.interceptor(notes, request.now)],
      // Logs and metrics are dropped, because they would report actions that were only planned.
      log: silentLog,
      metrics: noMetrics,
    });
    return { ...notes, result };
  }

  interceptor(notes: Notes, now: () => number): Interceptor {
    return {
      compute: (computation, next) => (computation.source === 'random' ? this.#invent(next()) : next()),
      call: async (operation, next) => {
        if (notes.stoppedAt) throw new CallFailed('the plan stops here');
        const { system, words, writes } = operation;
        const call = kubeCallOf(operation);
        if (system === 'cache') return next(operation);
        if (call && (!writes || canBePlanned(call))) {
          const run = (io: Io) => operation.run(this.#simulated(io, call, { words, notes, now }));
          return next({ ...operation, writes: false, run });
        }

        if (writes) notes.actions.push({ system, words });
        if (operation.assume) return this.#invent(operation.assume());
        if (!writes && !secretsIn(operation.input).some((each) => this.#invented.has(each)))
          return next(operation);
        notes.stoppedAt = words;
        throw new CallFailed('the plan stops here');
      },
    };
  }

  /** The connection is replaced, not the operation, so that planned objects are redacted and trimmed like real ones. */
  #simulated(
    io: Io,
    call: KubeCall,
    { words, notes, now }: { words: string; notes: Notes; now(): number },
  ): Io {
    const real: Send = (request) => io.connection.send(request, io.signal);
    const send: Send = async (request) => {
      if (request.method === 'GET') return this.overlay.read(call, () => real(request));
      if (sameKind(call.kind, events)) return { status: 201, body: request.body };
      const simulation = { overlay: this.overlay, send: real, checks: this.#checks, now };
      const { reply, edit } = await planWrite(simulation, call, request);
      if (edit) notes.edits.push(edit);
      if (edit && (call.subresource !== 'status' || !isSame(edit.previous, edit.entry.planned)))
        notes.actions.push({ system: 'kube', words });
      return reply;
    };
    const reveal: Io['reveal'] = (text, encoding) => {
      const value = io.reveal(text, encoding);
      if (text instanceof Secret) this.revealed.add(value);
      return value;
    };
    return { ...io, reveal, connection: { send } as Connection };
  }

  #invent<T>(value: T): T {
    for (const each of secretsIn(value)) this.#invented.add(each);
    return value;
  }

  #over(table: Table): Table {
    return {
      get: async (id) => (await this.#cache.get(id)) ?? table.get(id),
      update: (id, fields) => this.#cache.update(id, fields),
      list: (partition, range) => table.list(partition, range),
      remove: (id) => this.#cache.remove(id),
    };
  }
}
