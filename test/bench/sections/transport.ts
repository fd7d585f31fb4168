import { once } from 'node:events';
import { connect } from 'node:http2';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { manifestsFor } from '../../../functions/coder/provisioner/manifests.ts';
import { Sandbox } from '../../../sandbox/testkit/sandbox.ts';
import { connectTo } from '../../../shared/kube/connect.ts';
import { deployments } from '../../../shared/kube/kinds.ts';
import { DistantLink } from '../../support/network/distant-link.ts';
import { forComparison, median, type Section } from '../figure.ts';

const [TURNS, CREATES, READS] = [5, 200, 16];
const PATH = '/api/v1/namespaces/default';

/** Two choices that Outboard has not taken, each in turns with its own: a plain create, and HTTP/2. */
const section: Section = async () => {
  const sandbox = await Sandbox.start({ controllers: false, scheduler: false });
  try {
    const { admin } = sandbox;
    const link = await DistantLink.start(sandbox, 40);
    const distant = connectTo({ kubeconfig: link.kubeconfig(sandbox.kubeconfig) });
    let made = 0;
    const creating = (verb) => {
      const inputs = { url: 'http://coder', secretRef: { name: 'key', key: 'key' }, keyChecksum: '0' };
      const create = () => {
        const { deployment } = manifestsFor({ metadata: { name: `pool-${++made}` }, spec: {} }, inputs);
        return admin[verb](deployments, {
          ...deployment,
          metadata: { ...deployment.metadata, namespace: 'default' },
        });
      };
      return () => times(CREATES, create);
    };
    const near = await openHttp2(admin.connection);
    const figures = [
      await compare(`${CREATES} Deployments: by apply / by create`, creating('apply'), creating('create')),
      await compare(
        '2,000 reads on loopback: HTTP/1.1 / HTTP/2',
        () => times(2000, () => admin.connection.json({ method: 'GET', path: PATH })),
        () => times(2000, near.read),
      ),
      await compare(
        `${READS} reads at once, 40 ms away, with no socket open: HTTP/1.1 / HTTP/2`,
        () => times(READS, () => distant.json({ method: 'GET', path: PATH })).then(() => distant.close()),
        () => openHttp2(distant).then(({ read, close }) => times(READS, read).then(close)),
      ),
    ];
    near.close();
    return figures;
  } finally {
    await sandbox.stop();
  }
};
export default section;

function times(count, run) {
  const limit = pLimit(16);
  return Promise.all(Array.from({ length: count }, () => limit(run)));
}

async function compare(name, ...contenders) {
  const results = contenders.map(() => []);
  for (let turn = 0; turn < TURNS; turn++) {
    for (const [index, run] of contenders.entries()) {
      const startedAt = performance.now();
      await run();
      results[index].push(performance.now() - startedAt);
    }
  }
  const [ours, other] = results.map(median);
  return forComparison(
    name,
    `${ours.toFixed(0)} / ${other.toFixed(0)} ms, ${(ours / other).toFixed(2)} times`,
  );
}

async function openHttp2(connection) {
  const { server, options } = await connection.endpoint();
  const session = connect(server.origin, { ca: options.ca, cert: options.cert, key: options.key });
  const read = async () => {
    const stream = session.request({ ':path': PATH, ...options.headers });
    const [[headers], body] = await Promise.all([once(stream, 'response'), text(stream)]);
    if (headers[':status'] !== 200) throw new Error(body);
    return JSON.parse(body);
  };
  return { read, close: () => session.close() };
}
