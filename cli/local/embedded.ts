import type { ClusterEvent } from '../../events/schema.ts';
import { Forwarder } from '../../forwarder/forwarder.ts';
import { functionMode, settingsOf } from '../../shared/config/lookup.ts';
import { watchesOf } from '../../shared/dispatch/watches.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import type { ClusterHistory } from '../../shared/overview/cluster-history.ts';
import { LocalRuntime, type LocalPlatform } from '../../shared/platform/local/runtime.ts';
import type { GateOptions } from '../../shared/safety/gate.ts';
import { guards } from '../../shared/safety/guards.ts';

export interface EmbeddedOptions extends Omit<LocalPlatform, 'connect'> {
  history?: ClusterHistory;
  cluster: string;
  connection: Connection;
  operators: readonly Operator[];
  /** Puts the safety checks around every pass, outside `middleware`. */
  gate?: Omit<GateOptions, 'send'>;
  /** Stands between the forwarder and the rules, for tests that drop, repeat or delay events. */
  deliver?: (event: ClusterEvent, put: (event: ClusterEvent) => Promise<unknown>) => unknown;
}

/** The forwarder and the functions of one cluster, joined in one process. */
export class Embedded {
  readonly runtime: LocalRuntime;
  readonly #options: EmbeddedOptions;
  #forwarder: Forwarder | undefined;

  constructor(options: EmbeddedOptions) {
    const { config, cluster, connection } = options;
    const settings = settingsOf(config, cluster);
    const operators = options.operators.filter(
      ({ declaration }) => settings && functionMode(settings, declaration) !== 'off',
    );
    this.#options = { ...options, operators };
    const send: GateOptions['send'] = async (name, message) =>
      this.runtime.functions
        .find(({ declaration }) => declaration.name === name)
        ?.poller.queue.send([message]);
    const middleware = [...(options.gate ? guards({ ...options.gate, send }) : []), ...options.middleware];
    this.runtime = new LocalRuntime(operators, { ...options, middleware, connect: () => connection });
  }

  get ready(): boolean {
    return this.#forwarder?.ready ?? false;
  }

  start(): this {
    this.runtime.startSchedules();
    this.startForwarder();
    return this;
  }

  startForwarder(): void {
    const { operators, deliver = (event, put) => put(event) } = this.#options;
    const put = async (events: readonly ClusterEvent[]): Promise<ClusterEvent[]> => {
      for (const event of events) await deliver(event, (each) => this.runtime.put(each));
      return [];
    };
    const watches = watchesOf(operators.map(({ declaration }) => declaration));
    this.#forwarder ??= new Forwarder({ ...this.#options, watches, bus: { put } }).start();
  }

  stopForwarder(): void {
    this.#forwarder?.stop();
    this.#forwarder = undefined;
  }

  async stop(): Promise<void> {
    this.stopForwarder();
    await this.runtime.stop();
    await this.#options.history?.flush();
  }
}
