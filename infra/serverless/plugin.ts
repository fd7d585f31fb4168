import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { sweepIntervalMs } from '../../shared/config/lookup.ts';
import { sweepIntervals, type Config } from '../../shared/config/schema.ts';
import { Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { namesOf, type Names } from '../../shared/platform/aws/stage/names.ts';
import { describeIssues, InputError, OutboardError } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { bundleFunction } from '../build/bundle.ts';
import { describeChanges } from '../publish/changes.ts';
import { Publisher, type Release } from '../publish/publisher.ts';
import { stackFactsOf } from '../publish/stack-facts.ts';
import { deployedFunctions, type Deployed } from '../stack/functions.ts';
import { refuseOverLimits } from '../stack/limits.ts';
import { deploymentProblems } from '../stack/settings.ts';
import { functionSettings, stackOf } from '../stack/stack.ts';
import { Removal } from './removal.ts';
import { packagedFrom, readSettingsFile } from './settings-file.ts';
import type { FunctionEntry, Options, Serverless, Utilities } from './types.ts';

/** A `serverless.yml` from the first release names this path. */
const MOVED_HANDLERS: Record<string, string> = {
  'shared/aws/heartbeat-handler.handler': 'functions/heartbeat/handler.handler',
};

/** Completes `serverless.yml` from `outboard.yaml` and the declarations, bundles the functions, and publishes the settings. */
export class OutboardPlugin {
  readonly hooks: Record<string, () => Promise<void>>;
  readonly #serverless: Serverless;
  readonly #options: Options;
  readonly #log: Utilities['log'];
  /** Set once the functions are known. Without a name it bundles them all. */
  #bundle: (only?: string) => Promise<void> = async () => {};
  #release: Release | undefined;
  #removal: Removal | undefined;

  constructor(serverless: Serverless, options: Options, { log }: Utilities) {
    this.#serverless = serverless;
    this.#options = options;
    this.#log = log;
    serverless.configSchemaHandler.defineFunctionProperties('aws', {
      properties: { sweeps: { type: 'object', additionalProperties: { type: 'string' } } },
    });
    // Serverless prints a stack trace for any error that is not of its own class.
    const hook = (step: () => unknown) => async (): Promise<void> => {
      try {
        await step();
      } catch (error) {
        throw error instanceof OutboardError ? new serverless.classes.Error(error.message) : error;
      }
    };
    this.hooks = {
      initialize: hook(() => this.#complete()),
      'before:package:createDeploymentArtifacts': hook(() => this.#bundle()),
      'before:deploy:function:packageFunction': hook(() => this.#bundle(options.function)),
      'before:invoke:local:invoke': hook(() => this.#bundle(options.function)),
      'after:aws:package:finalize:mergeCustomProviderResources': hook(() => this.#finishPackage()),
      'after:deploy:deploy': hook(() => this.#publish()),
      'before:remove:remove': hook(async () => {
        this.#removal = new Removal(await this.#deployment(), (line) => log.notice(line));
        await this.#removal.prepare();
      }),
      'after:remove:remove': hook(() => this.#removal?.deleteBuckets()),
      error: hook(() => this.#removal?.undo()),
    };
  }

  get #names(): Names {
    const provider = this.#serverless.getProvider('aws');
    return namesOf(provider.getStage(), provider.getRegion());
  }

  #complete(): void {
    const { service, serviceDir, processedInput } = this.#serverless;
    const command = processedInput.commands.join(' ');
    // A mistake in the settings must not block `serverless remove`.
    if (command === 'remove') return;
    const file = readSettingsFile(this.#options.param);
    const { config } = file;
    const [problem] = /^(package|deploy)/.test(command) ? deploymentProblems(config, declarations) : [];
    if (problem) throw new InputError(`${file.name}: ${problem} (see docs/deploying.md)`);
    if (command === 'deploy' && !this.#options.package && Object.keys(config.clusters).length === 0) {
      this.#log.warning(
        `${file.name} names no cluster, so this stage serves none until one is published; see docs/deploying.md`,
      );
    }

    const names = this.#names;
    const local = command === 'invoke local';
    const folder = `.outboard/${local ? 'invoke-local' : names.stage}`;
    const listed = service.functions;
    // Any function can be tried locally, also one that no cluster uses yet.
    const everything = { ...config, aws: { ...config.aws, operators: undefined }, clusters: {} };
    const functions = deployedFunctions(local ? everything : config, descriptors).map((each) =>
      withEntry(each, listed[each.name], config),
    );

    service.functions = Object.fromEntries(
      functions.map(({ entry, ...deployed }) => [
        deployed.name,
        {
          memorySize: deployed.memoryMb,
          ...entry,
          ...functionSettings(names, config.aws, deployed),
          handler: `${folder}/${deployed.name}/index.handler`,
          package: { patterns: [`${folder}/${deployed.name}/*`] },
        },
      ]),
    );
    const { Resources, Outputs } = stackOf(names, config, functions);
    service.resources = {
      ...service.resources,
      Resources: { ...Resources, ...service.resources?.Resources },
      Outputs: { ...Outputs, ...service.resources?.Outputs },
    };
    this.#release = { config, stack: stackFactsOf(names, config, functions) };
    this.#bundle = async (only) => {
      const packaged = packagedFrom(file, local);
      const bundle = ({ name, entry }: (typeof functions)[number]) =>
        bundleFunction(
          join(serviceDir, (MOVED_HANDLERS[entry.handler] ?? entry.handler).replace(/\.handler$/, '.ts')),
          join(serviceDir, folder, name),
          packaged,
        );
      await Promise.all(functions.filter(({ name }) => name === (only ?? name)).map(bundle));
    };
  }

  /** The settings go into the package, so that `deploy --package` publishes those that its template was made for. */
  #finishPackage(): void {
    const template = this.#serverless.service.provider.compiledCloudFormationTemplate;
    refuseOverLimits(template, this.#names);
    writeFileSync(this.#releasePath, JSON.stringify(this.#release));
  }

  get #releasePath(): string {
    return join(this.#serverless.serviceDir, '.serverless', 'outboard-settings.json');
  }

  async #publish(): Promise<void> {
    const release = JSON.parse(readTextFile(this.#releasePath)) as Release;
    const publisher = new Publisher(await this.#deployment(), descriptors);
    const publication = await publisher.afterDeploy(release);
    this.#log.notice(describeChanges(publication.changes).join('\n'));
    await publisher.publish(publication);
    if (publication.changes.length > 0) this.#log.notice('Published the settings.');
  }

  async #deployment(): Promise<Deployment> {
    const provider = this.#serverless.getProvider('aws');
    const { accountId: account, partition } = await provider.getAccountInfo();
    return new Deployment(this.#names, await provider.getAwsSdkV3Config(), { account, partition });
  }
}

/** A sweep's interval comes from `outboard.yaml`, else from `serverless.yml`, else from its declaration. */
function withEntry(deployed: Deployed, listed: FunctionEntry | undefined, config: Config) {
  const handler = deployed.declaration?.handler;
  const entry: FunctionEntry | undefined = listed ?? (handler ? { handler } : undefined);
  const { name } = deployed;
  if (!entry)
    throw new InputError(`serverless.yml does not list ${name}; add it under "functions", with its handler`);
  const { data, error } = z
    .object({ sweeps: sweepIntervals })
    .safeParse({ sweeps: { ...entry.sweeps, ...config.sweeps } });
  if (!data) throw new InputError(`serverless.yml: functions.${name}.${describeIssues(error)}`);
  const sweeps = deployed.sweeps.map((sweep) => ({ ...sweep, everyMs: sweepIntervalMs(data, sweep) }));
  return { ...deployed, sweeps, entry };
}
