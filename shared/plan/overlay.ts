import type { KubeCall } from '../effects/kube-operation.ts';
import { isSelected } from '../kube/list-selectors.ts';
import { groupOf, sameKind, type Kind } from '../kube/types.ts';
import { succeeded, type Reply } from '../util/http.ts';
import type { Raw } from './edits.ts';

export interface Address {
  kind: Kind;
  namespace?: string;
  name?: string;
}

export interface Entry extends Address {
  /** As it is in the cluster, and as the plan would leave it. */
  live?: Raw;
  planned?: Raw;
  /** Why a dry run could not confirm one of the writes. */
  unchecked?: string;
  /** Kubernetes itself would do this, so it is not shown as a change. */
  assumed?: boolean;
}

export const refusal = (status: number, reason: string, message: string): Reply => ({
  status,
  body: { kind: 'Status', reason, message },
});

export const notFound = ({ kind, name }: Address): Reply =>
  refusal(404, 'NotFound', `${kind.plural} "${name}" not found`);

const idOf = ({ kind, namespace, name }: Address): string =>
  [groupOf(kind), kind.kind, kind.namespaced ? namespace : '', name].join('/');

/** The objects that a plan has written, laid over what the cluster answers. */
export class Overlay {
  readonly #entries = new Map<string, Entry>();

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  find(address: Address): Entry | undefined {
    return this.#entries.get(idOf(address));
  }

  put(entry: Entry): void {
    this.#entries.set(idOf(entry), entry);
  }

  /** Answers a `get` or a `list`. Replies are copies, since the caller redacts secrets in place. */
  async read(call: KubeCall, ask: () => Promise<Reply>): Promise<Reply> {
    if (call.verb === 'list') return this.#page(call, await ask());
    const entry = call.subresource && call.subresource !== 'status' ? undefined : this.find(call);
    if (!entry) return ask();
    return entry.planned ? { status: 200, body: structuredClone(entry.planned) } : notFound(call);
  }

  #page({ kind, namespace, query }: KubeCall, reply: Reply): Reply {
    const inScope = (entry: Entry): boolean =>
      sameKind(entry.kind, kind) && (!kind.namespaced || !namespace || entry.namespace === namespace);
    const entries = this.entries.filter(inScope);
    if (entries.length === 0) return reply;
    const planned = entries.flatMap((entry) => entry.planned ?? []).filter((each) => isSelected(each, query));
    // The kind's CRD is itself only planned.
    if (reply.status === 404) return { status: 200, body: { items: structuredClone(planned) } };
    if (!succeeded(reply)) return reply;

    const page = reply.body as { items: Raw[] | null; metadata?: { continue?: string } };
    const untouched = (page.items ?? []).filter(({ metadata }) => !this.find({ ...metadata, kind }));
    const added = page.metadata?.continue ? [] : structuredClone(planned);
    return { ...reply, body: { ...page, items: [...untouched, ...added] } };
  }
}
