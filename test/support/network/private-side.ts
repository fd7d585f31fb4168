// What runs inside the network namespace of private-cluster.ts.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon } from '../../../sandbox/control-plane/daemon.ts';
import { Sandbox } from '../../../sandbox/testkit/sandbox.ts';

const { folder, port, password, ssh } = JSON.parse(process.argv[2]);
const file = (name) => join(folder, name);

execFileSync('ip', ['link', 'set', 'lo', 'up']);
const sandbox = await Sandbox.start();
const api = new URL(sandbox.controlPlane.url);

writeFileSync(file('api-server'), `^${api.hostname}$\n`);
writeFileSync(
  file('tinyproxy.conf'),
  `Listen 127.0.0.1
Port 3128
Timeout 3600
BasicAuth outboard ${password}
ConnectPort ${api.port}
Filter "${file('api-server')}"
FilterDefaultDeny Yes
`,
);
const proxy = new Daemon('tinyproxy', ['-d', '-c', file('tinyproxy.conf')], { logFile: file('inside.log') });
copyFileSync(sandbox.kubeconfig, file('direct'));

const dial = `const s = net.connect('${file('bastion.sock')}'); process.stdin.pipe(s).pipe(process.stdout); s.on('close', process.exit)`;
const options = [
  `ProxyCommand=${process.execPath} -e "${dial}"`,
  `UserKnownHostsFile=${file('known_hosts')}`,
  'ExitOnForwardFailure=yes',
  'BatchMode=yes',
].flatMap((option) => ['-o', option]);
const args = ['-F', 'none', '-i', file('tunnel-key'), ...options, '-N', '-R', `${port}:127.0.0.1:3128`];

let tunnel;
process.once('SIGTERM', () => {
  tunnel.kill();
  void Promise.all([proxy.stop(), sandbox.stop()]).finally(() => process.exit());
});
// As systemd or a Deployment would, this starts the tunnel again when it ends.
for (;;) {
  tunnel = spawn(ssh, [...args, 'nobody@bastion'], { stdio: ['ignore', 'inherit', 'inherit'] });
  await once(tunnel, 'exit');
  await sleep(1000);
}
