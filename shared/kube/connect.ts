import { Connection } from './connection.ts';
import { loadKubeconfig, type KubeconfigChoice } from './kubeconfig.ts';

/** As long as kubectl waits for a handshake. A command works on one cluster, so waiting holds up no other. */
const CONNECT_TIMEOUT_MS = 10_000;

/** Fails at once on a kubeconfig that cannot work, and reads it again later for rotated credentials. */
export function connectTo(choice: KubeconfigChoice): Connection {
  const first = loadKubeconfig(choice);
  let usable = first;
  const reload = () => {
    try {
      // The context is fixed, so that `kubectl config use-context` in another terminal cannot switch us to another
      // cluster.
      const fresh = loadKubeconfig({ kubeconfig: choice.kubeconfig, context: first.context });
      if (fresh.cluster.server === first.cluster.server) usable = fresh;
    } catch {
      // The file is being rewritten. The credentials that we have may still work.
    }
    return usable;
  };
  return new Connection(reload, { connectTimeoutMs: CONNECT_TIMEOUT_MS, waitsForSignIn: true });
}
