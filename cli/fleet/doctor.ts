import { DescribeEventBusCommand, DescribeRuleCommand, EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { declarations } from '../../functions/declarations.ts';
import type { Deployed } from '../../infra/stack/functions.ts';
import { deploymentProblems } from '../../infra/stack/settings.ts';
import { modeOf, sectionOf, settingsOf } from '../../shared/config/lookup.ts';
import type { ClusterSettings } from '../../shared/config/schema.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import { lastHeartbeats, type Heartbeat } from '../../shared/platform/aws/stage/heartbeats.ts';
import {
  probeReplySchema,
  probeRequest,
  type ProbeReply,
} from '../../shared/platform/aws/stage/probe-format.ts';
import { settingsDigest } from '../../shared/platform/aws/stage/published.ts';
import { stageFlags } from '../../shared/platform/aws/stage/safety.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import { sh } from '../output/shell.ts';
import { checkConcurrency } from './concurrency.ts';
import { forwarderState, usedBy, type Fleet } from './fleet.ts';
import { targetFlags } from './steps.ts';
import { invokerOf, type Invoke } from './invoke.ts';
import type { TimedCheck } from './round-trip-verdict.ts';

export interface Finding extends TimedCheck {
  /** `settings`, `stage`, a function, `cluster NAME`, or a function in a cluster. */
  subject: string;
}

const finding = async (
  subject: string,
  name: string,
  findProblem: () => Promise<string | void>,
): Promise<Finding> => ({
  subject,
  name,
  problem: (await findProblem().catch(messageOf)) ?? undefined,
});

/** What the operators make of their own sections of a cluster's settings. */
export const checkSettings = (settings: ClusterSettings, isMeant = (_: OperatorDescriptor) => true) =>
  usedBy(settings)
    .filter(isMeant)
    .flatMap(({ name, reports }) => reports?.doctor?.(sectionOf(settings, name)) ?? []);

/** Checks a stage from the settings to each function's view of each cluster. It changes nothing. */
export class Doctor {
  readonly #fleet: Fleet;
  readonly #events: EventBridgeClient;
  readonly #invoke: Invoke;
  readonly #flags: string;
  readonly #digest: string;
  /** For each reply: whether the function runs with the settings of the file. */
  readonly #upToDate: boolean[] = [];

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
    this.#digest = settingsDigest(fleet.config);
    this.#events = new EventBridgeClient(fleet.deployment.clientConfig);
    this.#invoke = invokerOf(fleet.deployment);
    this.#flags = stageFlags(fleet.deployment);
  }

  async examine(): Promise<Finding[]> {
    const { deployment, functions, clusters } = this.#fleet;
    const settings = this.#settings();
    const bus = await finding('stage', 'bus', async () => {
      const command = new DescribeEventBusCommand({ Name: deployment.names.bus });
      await this.#events.send(command).catch(deployment.explain('find the bus'));
    });
    // Every other check would fail for the same reason.
    if (bus.problem) return [...settings, bus];

    const heartbeats = lastHeartbeats(deployment.table).catch(deployment.explain('read the table'));
    const rest = await Promise.all([
      finding('stage', 'table', () => heartbeats.then(() => undefined)),
      checkConcurrency(this.#fleet).then((check) => ({ subject: 'stage', ...check })),
      ...functions.map((each) => this.#plumbing(each)),
      ...clusters.flatMap((cluster) => [
        finding(`cluster ${cluster}`, 'heartbeat', async () =>
          this.#silence(cluster, (await heartbeats).get(cluster)),
        ),
        ...functions.map((each) => this.#probe(each, cluster)),
      ]),
    ]);
    return [...settings, ...this.#staleness(), bus, ...rest.flat()];
  }

  #settings(): Finding[] {
    const { config, clusters } = this.#fleet;
    const problems = deploymentProblems(config, declarations);
    if (clusters.length === 0 || Object.keys(config.clusters).length === 0) {
      problems.push('no cluster is set; run `outboard cluster add NAME`, or name the settings with --config');
    }
    const found = problems.map((problem) => ({ subject: 'settings', name: 'content', problem }));
    const ofOperators = clusters.flatMap((cluster) => {
      const settings = settingsOf(config, cluster);
      return (settings ? checkSettings(settings) : []).map((check) => ({
        subject: `cluster ${cluster}`,
        ...check,
      }));
    });
    return [...(found.length > 0 ? found : [{ subject: 'settings', name: 'content' }]), ...ofOperators];
  }

  /** Asked about one cluster, it ignores the unpublished changes to others. */
  #hasOurSettings(reply: ProbeReply, cluster: string): boolean {
    const { config, clusters } = this.#fleet;
    return clusters.length < Object.keys(config.clusters).length && reply.clusterDigest
      ? reply.clusterDigest === settingsDigest(settingsOf(config, cluster))
      : reply.settingsDigest === this.#digest;
  }

  #staleness(): Finding[] {
    if (this.#upToDate.length === 0) return [];
    const publish = sh`outboard publish ${targetFlags(this.#fleet.deployment.names, this.#fleet.file)}`;
    const problem = this.#upToDate.includes(false)
      ? `the functions run with other settings; \`${publish}\` shows the difference`
      : undefined;
    return [{ subject: 'settings', name: 'deployed', problem }];
  }

  #plumbing({ name, sweeps }: Deployed): Promise<Finding[]> {
    const { deployment } = this.#fleet;
    const { names } = deployment;
    const rules = [
      { Name: names.rule(name), EventBusName: names.bus },
      ...sweeps.map((sweep) => ({ Name: names.rule(name, sweep.name), EventBusName: 'default' })),
    ];
    return Promise.all([
      finding(name, 'rules', async () => {
        for (const rule of rules) {
          const { State } = await this.#events
            .send(new DescribeRuleCommand(rule))
            .catch(deployment.explain(`find rule ${rule.Name}`));
          const fix = `aws events enable-rule --name ${rule.Name} --event-bus-name ${rule.EventBusName}`;
          if (State === 'DISABLED') throw new OutboardError(`a rule is disabled; run \`${fix}\``);
        }
      }),
      finding(name, 'queues', async () => {
        const { deadLetters } = await deployment
          .queue(name)
          .depth()
          .catch(deployment.explain('find the queues'));
        const fix = `fix the cause (docs/alarms.md), then run \`outboard replay --dead-letters ${this.#flags}\``;
        return deadLetters > 0 ? `${deadLetters} in the dead-letter queue; ${fix}` : undefined;
      }),
    ]);
  }

  #silence(cluster: string, heartbeat: Heartbeat | undefined): string | undefined {
    const logs = "read the forwarder's log";
    switch (forwarderState(heartbeat, Date.now())) {
      case 'live':
        return undefined;
      case 'not watching':
        return `the forwarder runs, but a watch is failing; ${logs}`;
      case 'silent':
        return `none since ${timestamp(heartbeat?.at ?? 0)}; ${logs}`;
      case 'never heard':
        return `none yet; install the chart with \`outboard cluster add ${cluster} --apply\`, or ${logs}`;
    }
  }

  async #probe({ name, declaration }: Deployed, cluster: string): Promise<Finding[]> {
    const settings = settingsOf(this.#fleet.config, cluster);
    if (!declaration || !settings || modeOf(settings, declaration.family) === 'off') return [];
    const subject = `${name} in ${cluster}`;
    try {
      const reply = await this.#invoke(name, probeRequest(cluster), probeReplySchema);
      this.#upToDate.push(this.#hasOurSettings(reply, cluster));
      return reply.checks.map((check) => ({ subject, ...check }));
    } catch (error) {
      return [{ subject, name: 'invocation', problem: messageOf(error) }];
    }
  }
}
