import { existsSync } from 'node:fs';
import { descriptors } from '../../functions/descriptors.ts';
import { describeChanges } from '../../infra/publish/changes.ts';
import { NeedsDeploy, NotDeployed, Publisher, type Publication } from '../../infra/publish/publisher.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONFIG_FILE, loadConfig } from '../../shared/config/load.ts';
import { settingsOf } from '../../shared/config/lookup.ts';
import type { Config } from '../../shared/config/schema.ts';
import { Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { InputError } from '../../shared/util/errors.ts';
import { EXIT } from '../input/command.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { confirm } from './confirm.ts';
import type { FleetOptions } from './fleet.ts';
import { deployCommand, runStep } from './steps.ts';

const MAX_NAMED = 10;

interface PublishOptions extends FleetOptions {
  remove?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  deploy?: boolean;
}

export async function publish(options: PublishOptions): Promise<void> {
  const file = readFile(options);
  const deployment = new Deployment(options);
  const { names } = deployment;
  const publisher = new Publisher(deployment, descriptors);
  const deploy = deployCommand(names, options.config);
  let publication: Publication;
  try {
    publication = await publisher.plan(file, options.cluster);
    if (options.deploy && publication.leftToDeploy.length > 0)
      throw new NeedsDeploy(`only a deploy changes ${listed(publication.leftToDeploy)}`);
  } catch (error) {
    if (!(error instanceof NeedsDeploy)) throw error;
    // A mistyped --stage must not make a second stage for a whole fleet.
    const doubtful = error instanceof NotDeployed && Object.keys(file.clusters).length > 1;
    if (!options.deploy || doubtful || !existsSync('serverless.yml')) {
      const check = error instanceof NotDeployed ? 'check --stage and --region, or ' : '';
      throw new InputError(`nothing was published: ${error.message}; ${check}run \`${deploy}\``);
    }
    console.error(printable(`A deploy is needed, which publishes the whole file: ${error.message}.`));
    if (!options.yes) await confirm(`Deploy stage ${names.stage} in ${names.region}?`, 'yes');
    return runStep({ title: 'Deploy.', commands: [deploy] });
  }

  const { changes, leftToDeploy } = publication;
  const json = options.output === 'json';
  const say = (lines: string[]): void => console[json ? 'error' : 'log'](lines.map(printable).join('\n'));
  say(describeChanges(changes));
  if (leftToDeploy.length > 0) say([`Only a deploy changes ${listed(leftToDeploy)}: run \`${deploy}\`.`]);
  if (options.dryRun) {
    if (changes.length + leftToDeploy.length > 0) process.exitCode = EXIT.differences;
  } else {
    if (changes.length > 0 && !options.yes)
      await confirm(`Publish to stage ${names.stage} in ${names.region}?`, 'yes');
    await publisher.publish(publication);
    if (changes.length > 0) say(['Published. It takes effect within a minute.']);
  }
  const published = !options.dryRun && changes.length > 0;
  if (json) console.log(jsonText({ published, changes, leftToDeploy }));
}

const listed = (all: readonly string[]): string =>
  all.slice(0, MAX_NAMED).join(', ') + (all.length > MAX_NAMED ? ` and ${all.length - MAX_NAMED} more` : '');

/** A missing or emptied file, or a mistyped name, must not remove clusters. */
function readFile({ config: path = CONFIG_FILE, cluster, remove }: PublishOptions): Config {
  const config = loadConfig(path, descriptors);
  if (cluster === undefined) {
    if (remove) throw new InputError('--remove needs --cluster');
    if (Object.keys(config.clusters).length > 0) return config;
    throw new InputError(`${path} names no cluster; to take out the last one, pass --cluster NAME --remove`);
  }
  checkClusterName(cluster);
  if (remove) return { ...config, clusters: {} };
  if (settingsOf(config, cluster)) return config;
  throw new InputError(`${path} has no cluster "${cluster}"; to take it out of the stage, pass --remove`);
}
