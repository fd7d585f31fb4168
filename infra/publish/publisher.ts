import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import { checkConfig } from '../../shared/config/load.ts';
import { functionMode, settingsOf } from '../../shared/config/lookup.ts';
import { clusterSchemaOf, type Config } from '../../shared/config/schema.ts';
import { fanOut } from '../../shared/dispatch/inbox.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import { isMissing, type Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import {
  publishedText,
  readPublished,
  SETTINGS_FRESH_MS,
  SETTINGS_KEY,
} from '../../shared/platform/aws/stage/published.ts';
import { SettingsBucket, type Stored } from '../../shared/platform/aws/stage/settings-bucket.ts';
import { together } from '../../shared/util/concurrency.ts';
import { InputError, messageOf, OutboardError } from '../../shared/util/errors.ts';
import { parseJson } from '../../shared/util/json.ts';
import { deploymentProblems } from '../stack/settings.ts';
import { changesBetween, type ClusterChange } from './changes.ts';
import { findStack } from './find-stack.ts';
import { leftToDeploy, STACK_KEY, stackFactsSchema, stackLacks, type StackFacts } from './stack-facts.ts';

/** The wake-ups of a large change are spread, so that they do not crowd out other work. */
const WAKE_GAP_MS = 40;
const MAX_WAKE_SPREAD_MS = 600_000;

/** What a package holds for `serverless deploy` to publish. */
export interface Release {
  config: Config;
  stack: StackFacts;
}

export interface Publication {
  config: Config;
  changes: ClusterChange[];
  /** What the file asks for and only a deploy can do. The rest works without it. */
  leftToDeploy: string[];
  /** The object that the changes were worked out against. */
  replaces: Stored | undefined;
}

/** The stack cannot serve the settings as it is. */
export class NeedsDeploy extends InputError {}
export class NotDeployed extends NeedsDeploy {}

/** Works out what publishing would change, and then publishes exactly that. */
export class Publisher {
  readonly #deployment: Deployment;
  readonly #descriptors: readonly OperatorDescriptor[];
  readonly #bucket: SettingsBucket;

  constructor(deployment: Deployment, descriptors: readonly OperatorDescriptor[]) {
    this.#deployment = deployment;
    this.#descriptors = descriptors;
    this.#bucket = new SettingsBucket(deployment);
  }

  /** `problem` says why settings that are stored cannot be used. */
  async current(): Promise<{ stored?: Stored; config?: Config; problem?: string }> {
    const stored = await this.#read(SETTINGS_KEY);
    try {
      return { stored, config: stored && readPublished(stored.text).config };
    } catch (error) {
      return { stored, problem: messageOf(error) };
    }
  }

  /** With `only`, every other cluster stays as it is published. */
  async plan(file: Config, only?: string): Promise<Publication> {
    const { names } = this.#deployment;
    const declarations = this.#descriptors.flatMap((each) => each.declarations);
    const chosen = Object.entries(file.clusters).filter(([name]) => name === (only ?? name));
    const [mistake] = deploymentProblems({ ...file, clusters: Object.fromEntries(chosen) }, declarations);
    if (mistake) throw new InputError(`${mistake} (see docs/deploying.md)`);

    const [stack, current] = await together([this.#stack(), this.current()]);
    for (const [cluster, settings] of chosen) {
      const [lack] = stackLacks(names, stack, settings, this.#descriptors);
      if (lack) throw new NeedsDeploy(`clusters.${cluster}: ${lack}`);
    }
    if (only !== undefined && !current.config)
      throw new OutboardError(`${current.problem ?? 'no settings are published'}; publish the whole file`);
    const others = Object.entries(current.config?.clusters ?? {}).filter(([name]) => name !== (only ?? name));
    // Two clusters can conflict, so the whole is checked again.
    const config = checkConfig(
      { ...stack.shape, clusters: Object.fromEntries([...others, ...chosen]) },
      this.#descriptors,
      () => 'beside the published settings',
    );
    return { ...this.#against(current, config), leftToDeploy: leftToDeploy(names, stack, file, only) };
  }

  /** Undefined if the stage has no stack. */
  async deployedFrom(): Promise<Pick<StackFacts, 'project'> | undefined> {
    const { clientConfig, names } = this.#deployment;
    const stack = await findStack(new CloudFormationClient(clientConfig), names.stack).catch(
      this.#deployment.explain('read the stack'),
    );
    // A first deploy that failed leaves a stack with no bus.
    if (!stack?.Outputs?.some(({ OutputKey }) => OutputKey === 'Bus')) return undefined;
    const stored = await this.#read(STACK_KEY);
    const isReleased = !stack.Outputs.some(({ OutputKey }) => OutputKey === 'SettingsBucket');
    return isReleased ? {} : stackFactsSchema.safeParse(parseJson(stored?.text)).data;
  }

  /** Records what the new stack can serve. */
  async afterDeploy({ config, stack }: Release): Promise<Publication> {
    await this.#bucket
      .write(STACK_KEY, JSON.stringify(stack))
      .catch(this.#deployment.explain('publish the settings'));
    return this.#against(await this.current(), config);
  }

  /** One write replaces all the settings, so a function never sees half of a change. */
  async publish({ config, changes, replaces }: Publication): Promise<void> {
    const text = publishedText(config);
    if (text === replaces?.text) return;
    await this.#bucket
      .write(SETTINGS_KEY, text, replaces ? { IfMatch: replaces.etag } : { IfNoneMatch: '*' })
      .catch((error: Error) => {
        if (!/PreconditionFailed|ConditionalRequestConflict/.test(error.name))
          return this.#deployment.explain('publish the settings')(error);
        throw new OutboardError(
          'someone else has just published; run `outboard publish` to see what differs now',
        );
      });
    // The first settings change nothing: each forwarder asks for a resync when it starts.
    if (replaces) await this.#wake(config, changes);
  }

  #against({ stored, config: before }: { stored?: Stored; config?: Config }, config: Config): Publication {
    const changes = changesBetween(before, config, clusterSchemaOf(this.#descriptors).parse({}));
    return { config, changes, leftToDeploy: [], replaces: stored };
  }

  /** Converged objects would otherwise meet their new settings only at the next sweep. */
  async #wake(config: Config, changes: readonly ClusterChange[]): Promise<void> {
    const sends = this.#descriptors
      .flatMap(({ declarations }) => declarations)
      .map((declaration) => {
        const messages = changes.flatMap(({ cluster }, index) => {
          const settings = settingsOf(config, cluster);
          if (!settings || functionMode(settings, declaration) === 'off') return [];
          const delayMs = SETTINGS_FRESH_MS + 1000 + Math.min(index * WAKE_GAP_MS, MAX_WAKE_SPREAD_MS);
          return { body: JSON.stringify(fanOut(cluster, { resync: true })), delayMs };
        });
        return this.#deployment.queue(declaration.name).send(messages);
      });
    await together(sends).catch((error: unknown) => {
      const problem = `the functions could not be woken: ${messageOf(error)}`;
      throw new OutboardError(`the settings are published, but ${problem}; the next sweep applies them`);
    });
  }

  async #stack(): Promise<StackFacts> {
    const { stage, region } = this.#deployment.names;
    const stored = await this.#read(STACK_KEY);
    if (!stored) throw new NotDeployed(`stage ${stage} in ${region} has not been deployed with this release`);
    const { data } = stackFactsSchema.safeParse(parseJson(stored.text));
    if (!data) throw new InputError(`stage ${stage} was deployed by another release; publish with that one`);
    return data;
  }

  #read(key: string): Promise<Stored | undefined> {
    return this.#bucket
      .read(key)
      .catch((error: unknown) =>
        isMissing(error) ? undefined : this.#deployment.explain('read the published settings')(error),
      );
  }
}
