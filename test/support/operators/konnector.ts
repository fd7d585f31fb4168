import {
  boundSchemas,
  clusterBindings,
  exportRequests,
  serviceExports,
  serviceNamespaces,
} from '../../../functions/kube-bind/apis/kinds.ts';
import { Admin } from '../../../sandbox/control-plane/admin.ts';
import { eventually } from '../../../sandbox/control-plane/daemon.ts';
import { connectTo } from '../../../shared/kube/connect.ts';
import { customResourceDefinitions, namespaces, secrets } from '../../../shared/kube/kinds.ts';
import { collectionPath, objectPath } from '../../../shared/kube/request.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { timestamp } from '../../../shared/util/duration.ts';

/**
 * Stands in for kube-bind's konnector. It makes the calls to the provider that the konnector's source makes, in their
 * order, with the issued kubeconfig, and does the consumer's side on a real second cluster.
 */
export class StandInKonnector {
  constructor(kubeconfig, home, consumer) {
    Object.assign(this, { home, consumer, provider: new Admin(connectTo({ kubeconfig })) });
  }

  /** Lists and then watches. Informers retry, since permissions follow their namespace by a moment. */
  inform(kind, namespace) {
    return eventually(`an informer on ${kind.plural}`, async () => {
      const items = await this.provider.list(kind, { namespace });
      const request = { method: 'GET', path: collectionPath(kind, namespace), query: { watch: 'true' } };
      const watch = await this.provider.connection.open(request, AbortSignal.timeout(30_000));
      watch.on('error', () => {}).destroy();
      return watch.statusCode === 200 && items;
    });
  }

  /** As client-go's `Update` and `UpdateStatus`. */
  put(kind, object, subresource = '') {
    const path = objectPath(kind, object.metadata) + subresource;
    return this.provider.connection.json({ method: 'PUT', path, body: object });
  }

  /** The controllers of a provider start, and send the first heartbeat. */
  async start() {
    for (const kind of [clusterBindings, serviceExports, secrets, serviceNamespaces, exportRequests])
      await this.inform(kind, this.home);
    const binding = await this.provider.get(clusterBindings, 'cluster', this.home);
    await this.provider.patchStatus(clusterBindings, binding, {
      lastHeartbeatTime: timestamp(Date.now()),
      heartbeatInterval: '5m0s',
      konnectorVersion: 'v0.0.0',
    });
  }

  /** Installs an export's CRD on the consumer, reports that, and returns what `sync` needs. */
  async bind(name) {
    const { provider, home } = this;
    const exported = await eventually('the export', async () =>
      (await provider.list(serviceExports, { namespace: home })).find(
        ({ metadata }) => metadata.name === name,
      ),
    );
    const [{ resource, group }] = exported.spec.resources;
    const read = () => provider.get(boundSchemas, `${resource}.${group}`, home);
    const { informerScope, ...spec } = (await read()).spec;
    const { apiVersion, kind } = customResourceDefinitions;
    await this.consumer.installCrds([{ apiVersion, kind, metadata: { name: `${resource}.${group}` }, spec }]);

    const status = { acceptedNames: spec.names };
    await eventually('the schema', async () =>
      this.put(boundSchemas, { ...(await read()), status }, '/status'),
    );
    await eventually('the export', async () => {
      const live = await provider.get(serviceExports, name, home);
      const connected = { type: 'Connected', status: 'True', lastTransitionTime: timestamp(Date.now()) };
      const conditions = [connected, ...(live.status?.conditions ?? [])];
      const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, status: { conditions } };
      return provider.patch(serviceExports, live, patch, 'status');
    });
    const own = { apiVersion: `${group}/${spec.versions[0].name}`, kind: spec.names.kind, plural: resource };
    return {
      exported,
      kind: { ...own, namespaced: spec.scope === 'Namespaced' },
      informerScope,
      homeUid: (await provider.get(namespaces, home)).metadata.uid,
    };
  }

  /** Asks for a provider namespace for this namespace of the consumer's. */
  async providerNamespace({ exported }, name) {
    const { provider, home } = this;
    const read = () => provider.get(serviceNamespaces, name, home);
    const metadata = { name, namespace: home, ownerReferences: [controllerReference(exported)] };
    await eventually(
      'the APIServiceNamespace',
      async () => (await read()) ?? provider.create(serviceNamespaces, { metadata, spec: {} }),
    );
    return eventually('its namespace', async () => (await read()).status?.namespace);
  }

  /** Copies one of the consumer's objects to the provider, and returns the copy's kind and place. */
  async sync(bound, { metadata: { name, namespace }, spec }) {
    const { exported, informerScope, homeUid } = bound;
    const { isolation } = exported.spec;
    const owner = { apiVersion: 'v1', kind: 'Namespace', name: this.home, uid: homeUid };
    const metadata = bound.kind.namespaced
      ? { name, namespace: await this.providerNamespace(bound, namespace) }
      : isolation === 'Namespaced'
        ? { name, namespace: this.home }
        : { name: isolation === 'None' ? name : `${this.home}-${name}`, ownerReferences: [owner] };
    const kind = { ...bound.kind, namespaced: !!metadata.namespace };
    await this.inform(
      kind,
      bound.kind.namespaced && informerScope === 'Namespaced' ? metadata.namespace : undefined,
    );
    await eventually('the copy', () => this.provider.create(kind, { metadata, spec }));
    await this.provider.apply(kind, { metadata: { ...metadata, annotations: { changed: 'true' } }, spec });
    return { kind, metadata };
  }

  /** Copies a claimed Secret, changes it, and returns its place. */
  async claim(bound, { name, namespace }) {
    const metadata = { name, namespace: await this.providerNamespace(bound, namespace) };
    await this.inform(secrets, bound.informerScope === 'Namespaced' ? metadata.namespace : undefined);
    const copy = await eventually('the claimed copy', () => this.provider.create(secrets, { metadata }));
    await this.put(secrets, { ...copy, data: { key: 'YQ==' } });
    return { kind: secrets, metadata };
  }

  close() {
    this.provider.connection.close();
  }
}
