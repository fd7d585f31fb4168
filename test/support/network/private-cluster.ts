import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Daemon, freePort } from '../../../sandbox/control-plane/daemon.ts';
import { ensurePrograms, KUBERNETES } from '../../../sandbox/control-plane/programs.ts';
import { Connection } from '../../../shared/kube/connection.ts';
import { loadKubeconfig } from '../../../shared/kube/kubeconfig.ts';

const OPENSSH = {
  name: 'openssh',
  programs: ['ssh', 'sshd', 'ssh-keygen'],
  pinned: true,
  condaPackages: ['openssh'],
};

/**
 * The recipe of docs/private-clusters.md. A real control plane and tinyproxy run in a network namespace that has
 * only loopback, so nothing can connect to them. `ssh -R` dials out, over a Unix socket, to a bastion's sshd.
 */
export async function startPrivateCluster() {
  const [pathOf] = [await ensurePrograms(OPENSSH), await ensurePrograms(KUBERNETES)];
  const folder = mkdtempSync(join(tmpdir(), 'outboard-private-'));
  const file = (name) => join(folder, name);
  const [port, password] = [await freePort(), 'a-password.of_the-proxy'];

  for (const key of ['host-key', 'tunnel-key'])
    execFileSync(pathOf('ssh-keygen'), ['-q', '-t', 'ed25519', '-N', '', '-f', file(key)]);
  const publicKey = (key) => readFileSync(file(`${key}.pub`), 'utf8');
  writeFileSync(
    file('authorized_keys'),
    `restrict,port-forwarding,permitlisten="${port}" ${publicKey('tunnel-key')}`,
  );
  writeFileSync(file('known_hosts'), `bastion ${publicKey('host-key')}`);
  const sshdSettings = [`HostKey ${file('host-key')}`, `AuthorizedKeysFile ${file('authorized_keys')}`];
  writeFileSync(
    file('sshd_config'),
    [...sshdSettings, 'StrictModes no', 'AllowTcpForwarding remote'].join('\n'),
  );

  // As `nobody`, sshd needs no account or folder of its own on this machine.
  const asNobody = ['--map-user=65534', '--map-group=65534'];
  const sessions = new Set();
  const bastion = createServer({ pauseOnConnect: true }, (socket) => {
    const args = [...asNobody, pathOf('sshd'), '-i', '-f', file('sshd_config'), '-E', file('sshd.log')];
    const session = spawn('unshare', args, { stdio: [socket, socket, 'ignore'], detached: true });
    sessions.add(session.on('exit', () => sessions.delete(session)));
    socket.destroy();
  }).listen(file('bastion.sock'));
  const cutTunnel = () => sessions.forEach(({ pid }) => process.kill(-pid, 'SIGKILL'));

  const inside = new URL('./private-side.ts', import.meta.url).pathname;
  const settings = JSON.stringify({ folder, port, password, ssh: pathOf('ssh') });
  const namespace = new Daemon(
    'unshare',
    ['--map-root-user', '--net', process.execPath, '--import', 'tsx', inside, settings],
    { logFile: file('inside.log'), stopSignal: 'TERM' },
  );

  const [direct, kubeconfig] = [file('direct'), file('kubeconfig')];
  const proxyUrl = `http://outboard:${password}@127.0.0.1:${port}`;
  const connection = new Connection(() => loadKubeconfig({ kubeconfig }));
  const stop = async () => {
    connection.close();
    await namespace.stop();
    cutTunnel();
    bastion.close();
    rmSync(folder, { recursive: true, force: true });
  };
  await namespace
    .waitUntil(async () => {
      const config = JSON.parse(readFileSync(direct, 'utf8'));
      config.clusters[0].cluster['proxy-url'] = proxyUrl;
      writeFileSync(kubeconfig, JSON.stringify(config), { mode: 0o600 });
      return (await connection.send({ method: 'GET', path: '/readyz' })).status === 200;
    })
    .catch((error) => stop().then(() => Promise.reject(error)));
  return { kubeconfig, connection, proxyUrl, password, cutTunnel, stop };
}
