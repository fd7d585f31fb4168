import { LRUCache } from 'lru-cache';
import { settingsOf } from '../../../config/lookup.ts';
import type { ClusterSettings, Config } from '../../../config/schema.ts';
import type { Connection } from '../../../kube/connection.ts';
import { sameJson } from '../../../util/json.ts';
import { connectFromAws, type Caller } from '../credentials/clusters.ts';

/** Lambda allows 1,024 open files, and a connection keeps a few sockets. A batch has at most ten clusters. */
const MAX_CONNECTIONS = 100;

/** One connection for each recently used cluster, made anew when that cluster's settings change. */
export function connectionsOf(configOf: () => Config, caller: Caller): (cluster: string) => Connection {
  const connections = new LRUCache<string, Connection>({
    max: MAX_CONNECTIONS,
    dispose: (connection) => connection.close(),
  });
  const seen = new Map<string, ClusterSettings | undefined>();
  return (cluster) => {
    const [before, settings] = [seen.get(cluster), settingsOf(configOf(), cluster)];
    if (before && before !== settings && !sameJson(before, settings)) {
      // The name may now stand for another cluster, whose credentials are stored in the same places.
      connections.delete(cluster);
      caller.credentials.forget(before);
    }
    seen.set(cluster, settings);
    const connection = connections.get(cluster) ?? connectFromAws(cluster, settings ?? {}, caller);
    connections.set(cluster, connection);
    return connection;
  };
}
