import { kinds, together, type Context, type PassOf } from '../../../shared/index.ts';
import { CoderClient } from '../api/client.ts';
import { readEntry } from '../common/entries.ts';
import { entryRef } from '../common/secret-refs.ts';
import { requireAddress } from './address.ts';
import { workspaceProxy } from './declaration.ts';
import { findProxy } from './proxy-api.ts';
import type { Bootstrap } from './schema.ts';
import { proxyNameOf, workloadNameOf } from './wanted.ts';

/** Starts what a pass over a proxy is about to read. */
export function readProxyAhead({ object, readAhead }: PassOf<typeof workspaceProxy>): void {
  const { metadata, spec, status } = object;
  const { name, namespace = '' } = metadata;

  async function lookUp(early: Context, bootstrap: Bootstrap): Promise<unknown> {
    const address = requireAddress(early.settings, namespace, bootstrap.coderURL);
    const [session] = await together([
      readEntry(early, namespace, entryRef(bootstrap.credentialsSecretRef, 'token')),
      early.kube.list(workspaceProxy.kind),
    ]);
    // One that is not registered may stop at a rival, and then makes no call to Coder.
    if (!session.value || !status?.registered) return undefined;
    return findProxy(new CoderClient(early, address, session.value), proxyNameOf(name, bootstrap));
  }

  readAhead((early) =>
    together([
      early.kube.get(kinds.deployments, workloadNameOf(name), namespace),
      status && early.kube.get(kinds.services, workloadNameOf(name), namespace),
      spec.bootstrap && lookUp(early, spec.bootstrap),
    ]),
  );
}
