import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { unlessAborted } from '../util/abort.ts';
import { OutboardError } from '../util/errors.ts';
import { parseYaml } from '../util/yaml.ts';
import { caOf, IssuedCredentials, type Credential, type SignIn } from './credential.ts';
import type { Cluster, ExecPlugin } from './kubeconfig-schema.ts';

/** A person may need a browser and a second factor. With nobody there, a prompt would wait for ever. */
export const PLUGIN_TIMEOUTS = { attendedMs: 600_000, unattendedMs: 30_000 };
const MAX_OUTPUT = 1024 * 1024;
const KEPT_OF_ERRORS = 500;
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

const text = z.string().nullish();
const replySchema = z.object({
  status: z
    .object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});

const issued = new IssuedCredentials();

/** Runs a kubeconfig's credential plugin, unless the credential from its last run is still good. */
export function execCredential(plugin: ExecPlugin, cluster: Cluster, signIn: SignIn): Promise<Credential> {
  return issued.get(JSON.stringify([plugin, cluster]), signIn.refused, async () => {
    const status = statusIn(await run(plugin, cluster, signIn.signal));
    if (!status)
      throw failure(plugin, 'printed no ExecCredential with a token or a client certificate and key');
    return {
      authorization: status.token ? `Bearer ${status.token.trim()}` : undefined,
      cert: status.clientCertificateData || undefined,
      key: status.clientKeyData || undefined,
      expiresAt: Date.parse(status.expirationTimestamp ?? '') || undefined,
    };
  });
}

const failure = ({ command }: ExecPlugin, problem: string): OutboardError =>
  new OutboardError(`the credential plugin ${command} ${problem}`);

/** No error quotes the output, which may hold a token. */
function statusIn(output: string) {
  try {
    return replySchema.safeParse(parseYaml(output, '', { uniqueKeys: false })[0]?.value).data?.status;
  } catch {
    return undefined;
  }
}

function execInfo(plugin: ExecPlugin, cluster: Cluster, interactive: boolean): string {
  const info = {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'] || undefined,
    'certificate-authority-data': caOf(cluster)?.toString('base64'),
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'] || undefined,
    config: cluster.extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null,
  };
  return JSON.stringify({
    kind: 'ExecCredential',
    apiVersion: plugin.apiVersion ?? 'client.authentication.k8s.io/v1beta1',
    spec: { cluster: plugin.provideClusterInfo ? info : undefined, interactive },
  });
}

async function run(plugin: ExecPlugin, cluster: Cluster, closed: AbortSignal): Promise<string> {
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0);
  if (plugin.interactiveMode === 'Always' && !interactive)
    throw failure(plugin, 'needs a terminal (interactiveMode: Always), and standard input is not one');
  const attended = isatty(0) || isatty(2);
  const child = spawn(plugin.command, plugin.args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: execInfo(plugin, cluster, interactive),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', isatty(2) ? 'inherit' : 'pipe'],
    // In a process group of its own, it can be ended together with what it has started.
    detached: !attended && process.platform !== 'win32',
  });
  const stopped = new AbortController();
  const stop = (problem: string): void => stopped.abort(failure(plugin, problem));
  const limitMs = attended ? PLUGIN_TIMEOUTS.attendedMs : PLUGIN_TIMEOUTS.unattendedMs;
  const timer = setTimeout(() => stop(`did not finish within ${limitMs / 1000} s`), limitMs);
  const onClose = (): void => stop('was stopped');
  closed.addEventListener('abort', onClose);

  let [output, errors] = ['', ''];
  const stdout = child.stdout as Socket;
  stdout.setEncoding('utf8').on('data', (chunk: string) => {
    if ((output += chunk).length > MAX_OUTPUT) stop('printed more than 1 MiB');
  });
  // A sign-in address or code goes to standard error, so it is shown as it comes.
  child.stderr?.setEncoding('utf8').on('data', (chunk: string) => {
    process.stderr.write(chunk);
    errors = (errors + chunk).slice(-KEPT_OF_ERRORS);
  });
  // A browser or an agent that the plugin starts may keep standard error open, so its end is not waited for.
  (child.stderr as Socket | null)?.unref();

  try {
    const ended = Promise.all([once(child, 'exit'), once(stdout, 'close')]);
    const [[code, signal]] = await unlessAborted(ended, stopped.signal);
    if (code === 0) return output;
    await new Promise(setImmediate);
    const said = errors.trim().split('\n').at(-1);
    throw failure(plugin, `failed (${String(signal ?? `exit code ${code}`)})${said ? `: ${said}` : ''}`);
  } catch (error) {
    if (stopped.signal.aborted) kill(child.pid, !attended);
    stdout.destroy();
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    const hint = plugin.installHint?.trim().replace(/\s+/g, ' ');
    throw failure(plugin, `is not installed${hint ? `: ${hint}` : ''}`);
  } finally {
    clearTimeout(timer);
    closed.removeEventListener('abort', onClose);
  }
}

function kill(pid: number | undefined, withGroup: boolean): void {
  try {
    if (pid) process.kill(withGroup && process.platform !== 'win32' ? -pid : pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}
