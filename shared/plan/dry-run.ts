import { KubeError, type KubeRequest } from '../kube/request.ts';
import { succeeded, type Reply } from '../util/http.ts';
import { isJsonObject } from '../util/json.ts';
import type { Overlay } from './overlay.ts';

export type Send = (request: KubeRequest) => Promise<Reply>;

export type Verdict =
  { type: 'accepted'; reply: Reply } | { type: 'refused'; reply: Reply } | { type: 'unchecked'; why: string };

/** The only way in which a plan sends anything but a read. */
export function asDryRun(request: KubeRequest): KubeRequest {
  // When a DELETE has a body, the API server takes its options from there and ignores the query.
  const options = { ...(isJsonObject(request.body) && request.body), dryRun: ['All'] };
  const body = request.method === 'DELETE' ? options : request.body;
  return { ...request, query: { ...request.query, dryRun: 'All' }, body };
}

/** Tells a refusal that a real run would also meet from one that only a plan does. */
export function judge(reply: Reply, overlay: Overlay): Verdict {
  if (succeeded(reply)) return { type: 'accepted', reply };
  const { status, message } = new KubeError(reply);
  if (status === 403 && /User ".*" cannot /.test(message))
    return { type: 'unchecked', why: 'these credentials may not make the dry run' };
  if (/does not support dry run/.test(message))
    return { type: 'unchecked', why: 'an admission webhook does not support dry runs' };

  const isMissing = (name = ''): boolean =>
    status < 405 &&
    (message.includes(`"${name}" not found`) || message.includes(`with name ${name} was found`));
  const needed = overlay.entries.find(({ live, planned, name }) => !live && planned && isMissing(name));
  return needed
    ? { type: 'unchecked', why: `it depends on the planned ${needed.kind.kind} ${needed.name}` }
    : { type: 'refused', reply };
}
