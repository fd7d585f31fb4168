import { clusterBindings } from '../../../functions/kube-bind/apis/kinds.ts';
import { requestOperator } from '../../../functions/kube-bind/request/reconciler.ts';
import { eventually } from '../../../sandbox/control-plane/daemon.ts';
import { companionCrd } from '../../../sandbox/stand-ins/companion-crd.ts';
import { startWorld } from '../../support/world.ts';
import { forComparison } from '../figure.ts';

const REQUESTS = 5;
const TTL_MS = 2000;
const { kind } = requestOperator.declaration;

/**
 * Requests for new consumers, one after another, under `run` with the real token controller. Times are taken
 * when the pass that writes the response, or deletes the request, ends. Each figure is the worst of the five.
 */
export default async function () {
  const world = await startWorld({
    operators: [requestOperator],
    crds: [companionCrd(clusterBindings)],
    scheduler: false,
  });
  const changes = [];
  const note = async (request, next) => {
    const result = await next(request);
    changes.push(...result.changes.map((words) => ({ name: request.key.name, words, at: Date.now() })));
    return result;
  };
  const timeOf = async (name, text) =>
    (await eventually(text, () => changes.find((each) => each.name === name && each.words.includes(text))))
      .at;

  try {
    await world.run({ middleware: [note] });
    const [answered, late] = [[], []];
    for (let index = 0; index < REQUESTS; index++) {
      const name = `consumer-${index}`;
      const spec = { author: 'bench', clusterIdentity: { identity: name }, ttlAfterFinished: `${TTL_MS}ms` };
      const startedAt = Date.now();
      await world.admin.create(kind, { metadata: { name, namespace: 'default' }, spec });
      answered.push((await timeOf(name, 'binding-response')) - startedAt);
      const { completionTime } = (await world.admin.get(kind, name, 'default')).status;
      late.push((await timeOf(name, 'TTL')) - Date.parse(completionTime) - TTL_MS);
    }
    const latestMs = Math.max(...late);
    return [
      forComparison("from a new consumer's request to its kubeconfig", `${Math.max(...answered)} ms`),
      {
        name: 'deletion after a 2 s TTL has passed',
        value: `${latestMs} ms`,
        target: '0 to 1000 ms',
        met: Math.min(...late) >= 0 && latestMs <= 1000,
      },
    ];
  } finally {
    await world.stop();
  }
}
