import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { declarations } from '../functions/declarations.ts';
import { namesOf, type Names } from '../shared/aws/names.ts';
import { CONFIG_FILE, loadConfig } from '../shared/config/load.ts';
import { configSchema, sweepIntervalMs, type Config } from '../shared/config/schema.ts';
import { describeIssues, InputError, OutboardError } from '../shared/errors.ts';
import { parseYaml, readTextFile } from '../shared/files.ts';
import { isFields, type Fields } from '../shared/json.ts';
import { bundleFunction } from './bundle.ts';
import { emptyRecordings } from './empty-recordings.ts';
import { merged, rightsOf } from './rbac.ts';
import type { FunctionEntry, Options, Serverless, Utilities } from './serverless.ts';
import { deployedFunctions, type Deployed } from './stack/functions.ts';
import { deploymentProblems, settingsDigest } from './stack/settings.ts';
import { functionSettings, stackOf } from './stack/stack.ts';

/** Completes `serverless.yml` from `outboard.yaml` and the declarations, and bundles the functions. */
export class OutboardPlugin {
  readonly hooks: Record<string, () => Promise<void>>;
  readonly #serverless: Serverless;
  readonly #options: Options;
  readonly #log: Utilities['log'];
  readonly #bundlers = new Map<string, () => Promise<void>>();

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
      'before:remove:remove': hook(() => this.#emptyRecordings()),
    };
  }

  get #names(): Names {
    const provider = this.#serverless.getProvider('aws');
    return namesOf(provider.getStage(), provider.getRegion());
  }

  #complete(): void {
    const { service, processedInput } = this.#serverless;
    const command = processedInput.commands.join(' ');
    // A mistake in the settings must not stand in the way of leaving.
    if (command === 'remove') return;
    const local = command === 'invoke local';
    const { file, settings, config } = this.#readSettings();
    const [problem] = /^(package|deploy)/.test(command) ? deploymentProblems(config, declarations) : [];
    if (problem) throw new InputError(`${file}: ${problem} (see docs/deploying.md)`);

    const names = this.#names;
    const listed = service.functions;
    const functions = deployedFunctions(local ? { ...config, clusters: {} } : config, declarations)
      .filter(({ name }) => listed[name] ?? this.#log.warning(`serverless.yml does not list ${name}`))
      .map((each) => scheduled(each, listed, config));
    service.functions = {};
    for (const deployed of functions) {
      const { name, declaration, memoryMb } = deployed;
      const { handler, ...entry } = listed[name] as FunctionEntry;
      const bundle = `.outboard/${local ? 'invoke-local' : names.stage}/${name}`;
      service.functions[name] = {
        memorySize: memoryMb,
        ...entry,
        ...functionSettings(names, config.aws, deployed),
        handler: `${bundle}.handler`,
        package: { patterns: [`${bundle}.cjs`] },
      };
      const rights = declaration ? merged(rightsOf(declaration)) : [];
      const packaged = {
        settings: local ? withSampleCluster(settings) : settings,
        settingsDigest: settingsDigest(config),
        rights,
        local,
      };
      const inService = (path: string): string => join(this.#serverless.serviceDir, path);
      this.#bundlers.set(name, () =>
        bundleFunction(inService(handler.replace(/\.handler$/, '.ts')), inService(`${bundle}.cjs`), packaged),
      );
    }
    const { Resources, Outputs } = stackOf(names, config, functions);
    service.resources = {
      ...service.resources,
      Resources: { ...Resources, ...service.resources?.Resources },
      Outputs: { ...Outputs, ...service.resources?.Outputs },
    };
  }

  /** `--param config=FILE` names another file, for a stage with settings of its own. */
  #readSettings(): { file: string; settings: Fields; config: Config } {
    const named = this.#options.param?.find((each) => each.startsWith('config='))?.slice('config='.length);
    const file = named ?? CONFIG_FILE;
    const config = loadConfig(named, declarations);
    const settings = existsSync(file) ? parseYaml(readTextFile(file), file)[0]?.value : undefined;
    return { file, settings: isFields(settings) ? settings : {}, config };
  }

  async #bundle(only?: string): Promise<void> {
    const chosen = [...this.#bundlers].filter(([name]) => only === undefined || name === only);
    await Promise.all(chosen.map(([, bundle]) => bundle()));
  }

  async #emptyRecordings(): Promise<void> {
    const provider = this.#serverless.getProvider('aws');
    const { accountId, partition } = await provider.getAccountInfo();
    const bucket = this.#names.recordingsBucket(accountId);
    const deleted = await emptyRecordings(await provider.getAwsSdkV3Config(), bucket, partition);
    if (deleted > 0) this.#log.notice(`Deleted ${deleted} recordings from ${bucket}`);
  }
}

/** The events in `events/samples` come from a cluster of this name. */
const withSampleCluster = (settings: Fields): Fields => ({
  ...settings,
  clusters: { sample: {}, ...(settings.clusters as Fields | null) },
});

/** A sweep's interval comes from `outboard.yaml`, else from `serverless.yml`, else from its declaration. */
function scheduled(deployed: Deployed, listed: Record<string, FunctionEntry>, config: Config): Deployed {
  const { data, error } = configSchema.safeParse({
    sweeps: { ...listed[deployed.name]?.sweeps, ...config.sweeps },
  });
  if (!data) throw new InputError(`serverless.yml: functions.${deployed.name}.${describeIssues(error)}`);
  return {
    ...deployed,
    sweeps: deployed.sweeps.map((sweep) => ({ ...sweep, everyMs: sweepIntervalMs(data, sweep) })),
  };
}
