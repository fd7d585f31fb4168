import { Connection } from './connection.ts';
import { loadKubeconfig, type KubeconfigChoice } from './kubeconfig.ts';

/** Fails at once on a kubeconfig that cannot work, and reads it again later for rotated credentials. */
export function connectTo(choice: KubeconfigChoice): Connection {
  const first = loadKubeconfig(choice);
  // The context is fixed now, so that `kubectl config use-context` in another terminal cannot switch us to another
  // cluster.
  const context = process.env.KUBERNETES_SERVICE_HOST ? choice.context : first.getCurrentContext();
  const server = first.getCurrentCluster()?.server;
  let usable = first;
  return new Connection(() => {
    try {
      const fresh = loadKubeconfig({ kubeconfig: choice.kubeconfig, context });
      if (fresh.getCurrentCluster()?.server === server) usable = fresh;
    } catch {
      // The file is being rewritten. The credentials that we have may still work.
    }
    return usable;
  });
}
