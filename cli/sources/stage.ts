import packageJson from '../../package.json' with { type: 'json' };
import { functionMode, settingsOf } from '../../shared/config/lookup.ts';
import type { AnswerTo, Question } from '../../shared/inspect/answer.ts';
import type { ClusterStatus, FleetStatus, ObjectState, QueueStatus } from '../../shared/inspect/views.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { Key } from '../../shared/operator/key.ts';
import type { HistoryQuery } from '../../shared/overview/history.ts';
import { readSummaries } from '../../shared/overview/summaries.ts';
import { tableHistory } from '../../shared/overview/table-history.ts';
import { markLasting, readTrouble } from '../../shared/overview/trouble.ts';
import { isMissing } from '../../shared/platform/aws/stage/deployment.ts';
import { lastHeartbeats } from '../../shared/platform/aws/stage/heartbeats.ts';
import { inspectReplySchema, inspectRequest } from '../../shared/platform/aws/stage/inspect-format.ts';
import { deployedPauses } from '../../shared/platform/aws/stage/safety.ts';
import { describePause, type PauseStore } from '../../shared/safety/pauses.ts';
import { sumOf } from '../../shared/util/collections.ts';
import { inParallel, together } from '../../shared/util/concurrency.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { leaseId, leasePartition } from '../../shared/workqueue/lease.ts';
import { forwarderState, notesOf, type Fleet } from '../fleet/fleet.ts';
import { invokerOf, type Invoke } from '../fleet/invoke.ts';
import { objectsIn } from './leases.ts';
import type { Source, StatusOptions } from './source.ts';

/** Up to this many clusters, `status` also reads the objects of each. */
const SMALL_FLEET = 50;

/** A deployed stage. Its status needs no cluster, so it answers when one is down. Its functions answer for live state. */
export class StageSource implements Source {
  readonly name: string;
  readonly config;
  readonly history;
  readonly #fleet: Fleet;
  readonly #pauses: PauseStore;
  readonly #invoke: Invoke;
  readonly #unreadable: (cause: unknown) => never;

  constructor(fleet: Fleet) {
    const { deployment, config } = fleet;
    this.name = `stage ${deployment.names.stage} in ${deployment.names.region}`;
    this.config = config;
    this.history = {
      read: (query: HistoryQuery) => tableHistory(deployment.table).read(query).catch(this.#unreadable),
    };
    this.#fleet = fleet;
    this.#pauses = deployedPauses(deployment);
    this.#invoke = invokerOf(deployment);
    this.#unreadable = deployment.explain('read the table');
  }

  /** Three queries, however many clusters and objects there are. */
  async status({ objects, notReadyAfterMs }: StatusOptions = {}): Promise<FleetStatus> {
    const { deployment, config, clusters: named } = this.#fleet;
    const { table, names } = deployment;
    const [at, only] = [Date.now(), named.length === 1 ? named[0] : undefined];
    const [[heartbeats, summaries, trouble], pauses, queues] = await together([
      together([
        lastHeartbeats(table),
        readSummaries(table, only),
        readTrouble(table, config, at, only),
      ]).catch(this.#unreadable),
      this.pauses(),
      this.#queues(),
    ]);
    const asked = named.length > 0 ? named : [...heartbeats.keys()];
    const listsObjects = objects ?? asked.length <= SMALL_FLEET;
    const lists = listsObjects ? await inParallel(asked, (name) => this.objects(name)) : [];

    const clusters = asked.map((name, index): ClusterStatus => {
      const heartbeat = heartbeats.get(name);
      const { counts = {}, usage = {} } = summaries.get(name) ?? {};
      const own = <T>(byFunction: Record<string, T>): T[] =>
        Object.entries(byFunction).flatMap(([functionName, value]) =>
          this.#runs(functionName, name) ? [value] : [],
        );
      return {
        name,
        forwarder: forwarderState(heartbeat, at),
        lastHeartbeat: heartbeat && timestamp(heartbeat.at),
        notes: notesOf(settingsOf(config, name)),
        versions: {
          forwarder: heartbeat?.forwarderVersion || undefined,
          kubernetes: heartbeat?.kubernetesVersion,
        },
        objectCount: lists[index]?.filter(({ kind }) => kind).length ?? sumOf(own(counts), Number),
        usage: own(usage),
        objects: lists[index] ?? [],
      };
    });
    const [newest] = [...heartbeats.values()].flatMap((each) => each ?? []).sort((a, b) => b.at - a.at);
    return {
      stage: names.stage,
      region: names.region,
      source: this.name,
      at,
      versions: { cli: packageJson.version, stage: newest?.stageVersion },
      pauses: pauses.map((pause) => ({ ...pause, message: describePause(pause, this.#pauses.flags) })),
      notReady: markLasting(trouble, config, at, notReadyAfterMs),
      clusters,
      listsObjects,
      queues,
    };
  }

  async objects(cluster: string): Promise<ObjectState[]> {
    const items = await this.#fleet.deployment.table.list(leasePartition(cluster)).catch(this.#unreadable);
    return objectsIn(items).filter((object) => this.#runs(object.function, cluster));
  }

  pauses() {
    return this.#pauses.list();
  }

  async passes(functionName: string, key: Key) {
    const { table, names } = this.#fleet.deployment;
    const item = await table.get(leaseId(functionName, key)).catch(this.#unreadable);
    return { source: { type: 'stage' as const, name: `stage ${names.stage}`, running: true }, item };
  }

  async ask<Q extends Question>(cluster: string, { name }: Declaration, question: Q): Promise<AnswerTo<Q>> {
    const reply = await this.#invoke(name, inspectRequest(cluster, question), inspectReplySchema);
    if ('problem' in reply) throw new OutboardError(reply.problem);
    return reply.answer as AnswerTo<Q>;
  }

  close(): void {
    this.#fleet.deployment.sqs.destroy();
  }

  /** What an operator has stored stays for a week after it is turned off. */
  #runs(functionName: string, cluster: string): boolean {
    const declaration = this.#fleet.functions.find(({ name }) => name === functionName)?.declaration;
    const settings = settingsOf(this.config, cluster);
    return !!declaration && (!settings || functionMode(settings, declaration) !== 'off');
  }

  async #queues(): Promise<QueueStatus[]> {
    const { deployment, functions } = this.#fleet;
    const depths = functions.map(({ name }) =>
      deployment
        .queue(name)
        .depth()
        .then(
          (depth) => [{ function: name, ...depth }],
          (error: unknown) => (isMissing(error) ? [] : deployment.explain('read the queues')(error)),
        ),
    );
    return (await together(depths)).flat();
  }
}
