import { join } from 'node:path';
import * as z from 'zod';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { sweepIntervalMs } from '../../shared/config/lookup.ts';
import { sweepIntervals, type Config } from '../../shared/config/schema.ts';
import { namesOf, type Names } from '../../shared/platform/aws/stage/names.ts';
import { describeIssues, InputError, OutboardError } from '../../shared/util/errors.ts';
import { bundleFunction } from '../build/bundle.ts';
import { deployedFunctions, type Deployed } from '../stack/functions.ts';
import { deploymentProblems } from '../stack/settings.ts';
import { functionSettings, stackOf } from '../stack/stack.ts';
import { emptyRecordings } from './empty-recordings.ts';
import { packagedFrom, readSettingsFile } from './settings-file.ts';
import type { FunctionEntry, Options, Serverless, Utilities } from './types.ts';

/** A `serverless.yml` from the first release names this path. */
const MOVED_HANDLERS: Record<string, string> = {
  'shared/aws/heartbeat-handler.handler': 'functions/heartbeat/handler.handler',
};

/** Completes `serverless.yml` from `outboard.yaml` and the declarations, and bundles the functions. */
export class OutboardPlugin {
  readonly hooks: Record<string, () => Promise<void>>;
  readonly #serverless: Serverless;
  readonly #options: Options;
  readonly #log: Utilities['log'];
  /** Set once the functions are known. Without a name it bundles them all. */
  #bundle: (only?: string) => Promise<void> = async () => {};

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
    const { service, serviceDir, processedInput } = this.#serverless;
    const command = processedInput.commands.join(' ');
    // A mistake in the settings must not block `serverless remove`.
    if (command === 'remove') return;
    const file = readSettingsFile(this.#options.param);
    const { config } = file;
    const [problem] = /^(package|deploy)/.test(command) ? deploymentProblems(config, declarations) : [];
    if (problem) throw new InputError(`${file.name}: ${problem} (see docs/deploying.md)`);
    if (command === 'deploy' && Object.keys(config.clusters).length === 0) {
      this.#log.warning(
        `${file.name} names no cluster, so this stage will serve none; see docs/deploying.md`,
      );
    }

    const names = this.#names;
    const local = command === 'invoke local';
    const folder = `.outboard/${local ? 'invoke-local' : names.stage}`;
    const listed = service.functions;
    // Any function can be tried locally, also one that no cluster uses yet.
    const functions = deployedFunctions(local ? { ...config, clusters: {} } : config, descriptors).map(
      (each) => withEntry(each, listed[each.name], config),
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

  async #emptyRecordings(): Promise<void> {
    const provider = this.#serverless.getProvider('aws');
    const { accountId, partition } = await provider.getAccountInfo();
    const bucket = this.#names.recordingsBucket(accountId);
    const deleted = await emptyRecordings(await provider.getAwsSdkV3Config(), bucket, partition);
    if (deleted > 0) this.#log.notice(`Deleted ${deleted} recordings from ${bucket}`);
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
