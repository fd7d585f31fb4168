import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { sweepIntervalMs } from '../../shared/config/lookup.ts';
import { sweepIntervals, type Config } from '../../shared/config/schema.ts';
import { Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { HEARTBEAT_FUNCTION, namesOf, type Names } from '../../shared/platform/aws/stage/names.ts';
import { describeIssues, InputError, OutboardError } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { bundleFunction } from '../build/bundle.ts';
import { withDocsPath } from '../project/package-root.ts';
import { describeChanges } from '../publish/changes.ts';
import { Publisher, type Release } from '../publish/publisher.ts';
import { stackFactsOf } from '../publish/stack-facts.ts';
import { deployedFunctions, type Deployed } from '../stack/functions.ts';
import { refuseOverLimits } from '../stack/limits.ts';
import { deploymentProblems } from '../stack/settings.ts';
import { functionSettings, stackOf } from '../stack/stack.ts';
import { installationIn, type Installation } from './installation.ts';
import { roleExtrasOf } from './provider-iam.ts';
import { Removal } from './removal.ts';
import { packagedFrom, readSettingsFile } from './settings-file.ts';
import type { FunctionEntry, Options, Serverless, Utilities } from './types.ts';

/** Completes `serverless.yml` from `outboard.yaml` and the declarations, bundles the functions, and publishes the settings. */
export class OutboardPlugin {
  readonly hooks: Record<string, () => Promise<void>>;
  readonly #serverless: Serverless;
  readonly #options: Options;
  readonly #log: Utilities['log'];
  /** Set once the functions are known. Without a name it bundles them all. */
  #bundle: (only?: string) => Promise<void> = async () => {};
  #installation: Installation | undefined;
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
        throw error instanceof OutboardError
          ? new serverless.classes.Error(withDocsPath(error.message))
          : error;
      }
    };
    this.hooks = {
      initialize: hook(() => this.#complete()),
      'before:package:createDeploymentArtifacts': hook(() => this.#bundle()),
      'before:deploy:function:packageFunction': hook(() => this.#bundle(options.function)),
      'before:invoke:local:invoke': hook(() => this.#bundle(options.function)),
      'after:aws:package:finalize:mergeCustomProviderResources': hook(() => this.#finishPackage()),
      'before:deploy:deploy': hook(() => this.#refuseOthersStage()),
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

  async #complete(): Promise<void> {
    const { service, serviceDir, processedInput } = this.#serverless;
    const command = processedInput.commands.join(' ');
    // A mistake in the settings must not block `serverless remove`.
    if (command === 'remove') return;
    const installation = (this.#installation = await installationIn(serviceDir));
    const { descriptors, project } = installation;
    const declarations = descriptors.flatMap((each) => each.declarations);
    if (project && service.service !== 'outboard')
      throw new InputError(
        'serverless.yml: service must be "outboard"; tell deployments apart by their stage',
      );
    const file = readSettingsFile(descriptors, this.#options.param);
    const { config } = file;
    const [problem] = /^(package|deploy)/.test(command) ? deploymentProblems(config, declarations) : [];
    if (problem) throw new InputError(`${file.name}: ${problem} (see docs/deploying.md)`);
    if (command === 'deploy' && !this.#options.package && Object.keys(config.clusters).length === 0) {
      this.#log.warning(
        withDocsPath(
          `${file.name} names no cluster, so this stage serves none until one is published; see docs/deploying.md`,
        ),
      );
    }

    const names = this.#names;
    const local = command === 'invoke local';
    const folder = `.outboard/${local ? 'invoke-local' : names.stage}`;
    const listed = service.functions;
    const known = [HEARTBEAT_FUNCTION, ...declarations.map(({ name }) => name)];
    for (const name of Object.keys(listed).filter((each) => !known.includes(each)))
      this.#log.warning(`serverless.yml lists ${name}, which no operator declares, so it is not deployed`);
    const extras = roleExtrasOf(service.provider, listed);
    // Any function can be tried locally, also one that no cluster uses yet.
    const everything = { ...config, aws: { ...config.aws, operators: undefined }, clusters: {} };
    const functions = deployedFunctions(local ? everything : config, descriptors).map((each) =>
      withEntry(each, listed[each.name] ?? {}, config, installation),
    );

    service.functions = Object.fromEntries(
      functions.map(({ entry, source, ...deployed }) => [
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
    const { Resources, Outputs } = stackOf(names, config, functions, extras);
    service.resources = {
      ...service.resources,
      Resources: { ...Resources, ...service.resources?.Resources },
      Outputs: { ...Outputs, ...service.resources?.Outputs },
    };
    this.#release = { config, stack: { ...stackFactsOf(names, config, functions), project } };
    this.#bundle = async (only) => {
      const packaged = packagedFrom(file, local);
      const bundle = ({ name, source }: (typeof functions)[number]) =>
        bundleFunction(
          { contents: source, resolveDir: serviceDir },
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

  async #publisher(): Promise<Publisher> {
    return new Publisher(await this.#deployment(), this.#installation?.descriptors ?? []);
  }

  /** Every project's default stage has the same name, and a deploy would delete the other one's functions. */
  async #refuseOthersStage(): Promise<void> {
    const { project } = this.#installation ?? {};
    const other = await (await this.#publisher()).deployedFrom();
    if (!other || other.project === project || this.#options.param?.includes('replace=true')) return;
    const from = other.project ? `the project ${other.project}` : 'a clone of Outboard';
    throw new InputError(
      `stage ${this.#names.stage} was deployed from ${from}; choose another --stage, or pass --param replace=true to put this one's operators in its place`,
    );
  }

  async #publish(): Promise<void> {
    const release = JSON.parse(readTextFile(this.#releasePath)) as Release;
    const publisher = await this.#publisher();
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
function withEntry(deployed: Deployed, entry: FunctionEntry, config: Config, installation: Installation) {
  const { name, declaration } = deployed;
  const source = installation.entryOf(name, entry.handler ?? declaration?.handler);
  const { data, error } = z
    .object({ sweeps: sweepIntervals })
    .safeParse({ sweeps: { ...entry.sweeps, ...config.sweeps } });
  if (!data) throw new InputError(`serverless.yml: functions.${name}.${describeIssues(error)}`);
  const sweeps = deployed.sweeps.map((sweep) => ({ ...sweep, everyMs: sweepIntervalMs(data, sweep) }));
  return { ...deployed, sweeps, entry, source };
}
