import { provisioner } from '../../../functions/coder/provisioner/declaration.ts';
import { indexTrouble } from '../../../shared/overview/trouble.ts';
import { saveCount, saveUsage } from '../../../shared/overview/summaries.ts';
import { Deployment } from '../../../shared/platform/aws/stage/deployment.ts';
import { saveHeartbeat } from '../../../shared/platform/aws/stage/heartbeats.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { HOUR } from '../../../shared/util/duration.ts';
import { leaseId } from '../../../shared/workqueue/lease.ts';
import { startCallRecorder } from '../../support/aws/call-recorder.ts';
import { startDynalite, startMoto } from '../../support/aws/emulators.ts';
import { Project } from '../../support/aws/project.ts';
import { launchChromium, serveUi } from '../../support/browser.ts';
import { forComparison, median, type Section } from '../figure.ts';

const [CLUSTERS, OBJECTS_EACH, RUNS, MOST_MS] = [1000, 20, 5, 2000];
const names = Array.from({ length: CLUSTERS }, (_, index) => `c${index}`);

/** The built CLI and Chromium, on dynalite and moto. One object in a hundred is not Ready. Each time is a median. */
const section: Section = async () => {
  const cluster = { kubeconfig: { ssm: 'name' }, forwarder: { stack: 'own' } };
  const project = new Project({
    clusters: Object.fromEntries(names.map((name) => [name, structuredClone(cluster)])),
  });
  const stops: (() => unknown)[] = [() => project.remove()];
  const started = (service) => (stops.unshift(() => service.stop()), service);
  try {
    await project.serverless(['package']);
    const table = started(await startDynalite(project.template.Resources.Table.Properties));
    const moto = started(await startMoto(project.folder));
    const recorder = started(
      await startCallRecorder((service) => (service === 'dynamodb' ? table : moto).url),
    );
    await fill(new Deployment({}, { endpoint: table.url }).table);
    Object.assign(project.env, { AWS_ENDPOINT_URL: recorder.url, AWS_ACCESS_KEY_ID: 'reader' });

    const statusMs = await timed(async () => {
      const { stdout, stderr } = await project.outboard('status');
      if (!stdout.includes('200 objects are not Ready')) throw new Error(stdout.slice(-300) + stderr);
    });
    const calls = recorder.requestsBy('reader').length / RUNS;
    const browser = await launchChromium();
    stops.unshift(() => browser.close());
    const views = [];
    while (views.length < RUNS) {
      // A new server and page each time, so that nothing is cached.
      const { ui, address } = await serveUi(['--stage', 'dev'], { cwd: project.folder, env: project.env });
      const page = await browser.newPage();
      const startedAt = performance.now();
      await page.goto(address);
      await page.getByRole('table', { name: 'Clusters' }).waitFor();
      views.push(performance.now() - startedAt);
      await Promise.all([page.close(), ui.stop()]);
    }

    const within = (name, ms) => ({
      name,
      value: `${ms.toFixed(0)} ms`,
      target: 'within 2 s',
      met: ms <= MOST_MS,
    });
    return [
      within('status of 1,000 clusters with 20,000 objects', statusMs),
      within("the console's first view of them", median(views)),
      forComparison('calls to AWS for either', String(calls)),
    ];
  } finally {
    for (const stop of stops) await stop();
  }
};
export default section;

async function timed(run) {
  const times = [];
  while (times.length < RUNS) {
    const startedAt = performance.now();
    await run();
    times.push(performance.now() - startedAt);
  }
  return median(times);
}

function fill(table) {
  const now = Date.now();
  const pools = [{ name: 'workers', nodes: 20, hourly: 0.112, month: 70.25 }];
  const usage = {
    currency: 'EUR',
    pools,
    days: Array(31).fill(2.688),
    today: new Date(now).toISOString().slice(0, 10),
  };
  const history = JSON.stringify([{ at: now, cause: 'resync sweep', outcome: 'done' }]);
  return inParallel([...names.entries()], async ([index, cluster]) => {
    const keys = Array.from({ length: OBJECTS_EACH }, (_, each) => ({
      cluster,
      namespace: 'coder',
      name: `ci-${each}`,
    }));
    for (const key of keys) await table.update(leaseId(provisioner.name, key), { history });
    await saveCount(table, cluster, provisioner.name, keys.length);
    await saveUsage(table, cluster, 'hetzner-sweep', usage);
    await saveHeartbeat(table, cluster, { at: now, ready: true });
    const unready = { since: now - HOUR, reason: 'NoReplicasReady', message: 'no pod is ready' };
    if (index % 5 === 0) await indexTrouble(table, provisioner, keys[0], unready, now);
  });
}
