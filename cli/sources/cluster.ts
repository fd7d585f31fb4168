import { descriptors } from '../../functions/descriptors.ts';
import { operators } from '../../functions/operators.ts';
import packageJson from '../../package.json' with { type: 'json' };
import { functionMode } from '../../shared/config/lookup.ts';
import { createContext } from '../../shared/controller/context.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import type { World } from '../../shared/effects/operation.ts';
import { answer, type AnswerTo, type Question } from '../../shared/inspect/answer.ts';
import type { FleetStatus } from '../../shared/inspect/views.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { serverVersion } from '../../shared/kube/discovery.ts';
import { loadKubeconfig, type KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { hasStatus } from '../../shared/kube/request.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { Key } from '../../shared/operator/key.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import { ClusterHistory } from '../../shared/overview/cluster-history.ts';
import { markLasting } from '../../shared/overview/trouble.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { readRecord, RUN_FLAGS, type DriverRecord } from '../../shared/safety/driver.ts';
import { describePause } from '../../shared/safety/pauses.ts';
import { together } from '../../shared/util/concurrency.ts';
import { InputError } from '../../shared/util/errors.ts';
import { silentLog } from '../../shared/util/telemetry.ts';
import { leaseId } from '../../shared/workqueue/lease.ts';
import { notesOf } from '../fleet/fleet.ts';
import type { LocalConfig } from '../input/local-config.ts';
import { isRunning, readState, statePath } from '../local/state-file.ts';
import { findObjects } from './live-objects.ts';
import { livenessOf } from './liveness.ts';
import type { Source, StatusOptions } from './source.ts';

/** A kubeconfig's cluster, read live with the user's own credentials. It needs no AWS. */
export class ClusterSource implements Source {
  readonly name: string;
  readonly config;
  readonly history;
  readonly connection: Connection;
  /** Those that are not off. */
  readonly operators: readonly Operator[];
  readonly #local: LocalConfig;
  readonly #choice: KubeconfigChoice;
  readonly #world: World;

  constructor(
    local: LocalConfig,
    choice: KubeconfigChoice,
    credential: World['credential'] = readCredential,
  ) {
    this.name = `context ${loadKubeconfig(choice).context}`;
    this.config = local.config;
    this.connection = connectTo(choice);
    this.history = new ClusterHistory(this.connection, silentLog);
    this.operators = operators.filter(
      ({ declaration }) => functionMode(local.settings, declaration) !== 'off',
    );
    this.#local = local;
    this.#choice = choice;
    this.#world = { connection: this.connection, table: new MemoryTable(), credential };
  }

  /** What a call to one of its operators needs. */
  get access() {
    const { cluster, settings } = this.#local;
    return { cluster, settings, world: this.#world };
  }

  async status({ notReadyAfterMs }: StatusOptions = {}): Promise<FleetStatus> {
    const { cluster, settings } = this.#local;
    const [at, unread] = [Date.now(), new Set<string>()];
    const reporters = this.operators.filter((each) => 'reporter' in each);
    const [record, found, usages, kubernetes] = await together([
      this.record(),
      this.#find(unread),
      together(
        reporters.map(({ declaration }) =>
          this.ask(cluster, declaration, { type: 'usage' }).catch(noting(unread, 'nodes and spend')),
        ),
      ),
      serverVersion(this.connection),
    ]);
    const { driver, pauses = [] } = record ?? {};
    const trouble = found.flatMap((each) => each.trouble ?? []).sort((a, b) => a.since - b.since);
    const objects = found.map(({ state }) => state);
    const notes = [
      ...(record
        ? [
            driver
              ? `Driven by ${describeDriver(driver)}`
              : 'No Outboard drives it; start `outboard run`, or see `outboard cluster add`',
          ]
        : []),
      ...(unread.size > 0
        ? [`Left out, since these credentials may not read them: ${[...unread].sort().join(', ')}`]
        : []),
      ...notesOf(settings),
    ];
    const status = {
      name: cluster,
      notes,
      versions: { kubernetes },
      usage: usages.flatMap((each) => each ?? []),
      objects,
    };
    return {
      source: this.name,
      at,
      versions: { cli: packageJson.version },
      pauses: pauses.map((pause) => ({ ...pause, message: describePause(pause, RUN_FLAGS) })),
      notReady: markLasting(trouble, this.config, at, notReadyAfterMs),
      clusters: [
        {
          ...status,
          ...(record && (await livenessOf(this.connection, driver))),
          objectCount: objects.filter(({ kind }) => kind).length,
        },
      ],
      listsObjects: true,
      queues: [],
    };
  }

  async objects(cluster: string) {
    this.#require(cluster);
    return (await this.#find(new Set())).map(({ state }) => state);
  }

  /** Undefined if it may not be read: not everyone who may read an object may read `kube-system`. */
  record(): Promise<DriverRecord | undefined> {
    return readRecord(this.connection).catch(noting(new Set(), ''));
  }

  async pauses() {
    return (await this.record())?.pauses ?? [];
  }

  async passes(functionName: string, key: Key) {
    const state = readState(statePath(this.#choice));
    if (!state) return {};
    const source = { type: 'run' as const, name: '`outboard run`', running: isRunning(state) };
    return { source, item: state.items[leaseId(functionName, key).id] };
  }

  async ask<Q extends Question>(
    cluster: string,
    { name, family }: Declaration,
    question: Q,
  ): Promise<AnswerTo<Q>> {
    this.#require(cluster);
    const operator = operators.find(({ declaration }) => declaration.name === name);
    const notesOn = descriptors.find((each) => each.name === family)?.reports?.why;
    return operator && answer({ ...this.access, operator, operators: this.operators, notesOn }, question);
  }

  close(): void {
    this.connection.close();
  }

  #require(cluster: string): void {
    if (cluster !== this.#local.cluster)
      throw new InputError(`this is cluster ${this.#local.cluster}, and not ${cluster}`);
  }

  async #find(unread: Set<string>) {
    const context = createContext(this.access);
    const state = readState(statePath(this.#choice));
    // The passes of a process that has ended may be older than the objects.
    const items = state && isRunning(state) ? state.items : {};
    const lists = this.operators.map(({ declaration }) =>
      findObjects(context, declaration, items).catch(noting(unread, declaration.kind.plural)),
    );
    return (await together(lists)).flatMap((each) => each ?? []);
  }
}

/** Someone who may read only some kinds still sees those. */
const noting =
  (unread: Set<string>, what: string) =>
  (error: unknown): undefined => {
    if (!hasStatus(error, 403)) throw error;
    unread.add(what);
  };
