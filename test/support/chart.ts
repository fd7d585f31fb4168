import { mkdtempSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { freePort } from '../../sandbox/control-plane/daemon.ts';
import { ensurePrograms } from '../../sandbox/control-plane/programs.ts';
import { configMaps, deployments } from '../../shared/kube/kinds.ts';
import { startCli, startProgram } from './cli.ts';

export const HELM = { name: 'helm', programs: ['helm'], condaPackages: ['kubernetes-helm'] };
export const CHART = resolve('infra/chart');

/** An environment in which helm and kubectl are on the path, and reach this sandbox alone. */
export async function toolsFor(sandbox) {
  const helmPath = (await ensurePrograms(HELM))('helm');
  const home = join(sandbox.folder, 'home');
  const env = {
    PATH: [dirname(helmPath), dirname(sandbox.kubectlPath), process.env.PATH].join(':'),
    KUBECONFIG: sandbox.kubeconfig,
    KUBECACHEDIR: home,
    HELM_CACHE_HOME: home,
    HELM_CONFIG_HOME: home,
    HELM_DATA_HOME: home,
  };
  return { env, helm: (...args) => startProgram(helmPath, args, { env }).exited };
}

/** Starts the CLI as the installed chart's pod would be started: its account, arguments, variables and settings. */
export async function startAsPod(sandbox, namespace, secrets = {}, start = startCli) {
  const { spec } = (await sandbox.admin.get(deployments, 'outboard', namespace)).spec.template;
  const [{ args, env, ports, readinessProbe }] = spec.containers;
  const port = await freePort();
  const folder = mkdtempSync(join(sandbox.folder, 'mount-'));
  const mounted = spec.volumes?.find(({ configMap }) => configMap)?.configMap.name;
  const { data = {} } = mounted ? await sandbox.admin.get(configMaps, mounted, namespace) : {};
  for (const [name, text] of Object.entries(data)) writeFileSync(join(folder, name), text);

  const running = start(
    args.map((each) =>
      each.replace(`=:${ports[0].containerPort}`, `=127.0.0.1:${port}`).replace('/etc/outboard', folder),
    ),
    {
      env: {
        // The only variable without a value is the pod's namespace.
        ...Object.fromEntries(env.map(({ name, value = namespace }) => [name, value])),
        ...secrets,
        XDG_STATE_HOME: sandbox.folder,
        KUBECONFIG: await sandbox.kubeconfigFor(spec.serviceAccountName, namespace),
      },
    },
  );
  const stop = () => (running.child.kill('SIGTERM'), running.exited);
  sandbox.onStop(() => running.child.kill('SIGKILL'));
  return {
    ...running,
    stop,
    ready: async () => (await fetch(`http://127.0.0.1:${port}${readinessProbe.httpGet.path}`)).ok,
  };
}
