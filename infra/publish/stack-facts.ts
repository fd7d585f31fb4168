import * as z from 'zod';
import { modeOf } from '../../shared/config/lookup.ts';
import type { ClusterSettings, Config } from '../../shared/config/schema.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { settingsDigest } from '../../shared/platform/aws/stage/published.ts';
import { outsidePatterns } from '../stack/credentials.ts';
import { clustersInStage, stageForwarder } from '../stack/forwarders.ts';
import { credentialsOf, type Deployed } from '../stack/functions.ts';
import { fieldChanges } from './changes.ts';

/** The object in the settings bucket that says what the last deploy made. Only a deploy writes it. */
export const STACK_KEY = 'stack.json';

const stored = z.array(z.string());
export const stackFactsSchema = z.object({
  version: z.literal(1),
  /** The name of the project that was deployed. A clone has none. */
  project: z.string().optional(),
  /** The parts of `outboard.yaml` that shape the stack. */
  shape: z.object({ aws: z.unknown(), sweeps: z.unknown() }),
  /** The deployed operators, with the credentials that their roles name one by one. */
  operators: z.record(z.string(), z.object({ ssm: stored, secretsManager: stored })),
  /** By cluster, a digest of the forwarder's identity in the stage's stack. */
  forwarders: z.record(z.string(), z.string()),
});
export type StackFacts = z.infer<typeof stackFactsSchema>;

const forwardersOf = (names: Names, config: Config): StackFacts['forwarders'] =>
  Object.fromEntries(
    clustersInStage(config).map(([cluster, access]) => [
      cluster,
      settingsDigest(stageForwarder(names, cluster, access)),
    ]),
  );

export const stackFactsOf = (names: Names, config: Config, functions: readonly Deployed[]): StackFacts => ({
  version: 1,
  shape: { aws: config.aws, sweeps: config.sweeps },
  operators: Object.fromEntries(
    functions.flatMap(({ descriptor, credentials }) =>
      descriptor ? [[descriptor.name, outsidePatterns(names, descriptor, credentials)]] : [],
    ),
  ),
  forwarders: forwardersOf(names, config),
});

/** Why the deployed stack cannot serve a cluster with these settings. */
export function stackLacks(
  names: Names,
  stack: StackFacts,
  settings: ClusterSettings,
  descriptors: readonly OperatorDescriptor[],
): string[] {
  return descriptors.flatMap((descriptor) => {
    const { name } = descriptor;
    const granted = stack.operators[name];
    if (modeOf(settings, name) === 'off') return [];
    if (!granted) return [`the stage has no functions for ${name} yet`];
    const wanted = outsidePatterns(names, descriptor, credentialsOf(settings, name));
    return (['ssm', 'secretsManager'] as const).flatMap((store) =>
      wanted[store]
        .filter((each) => !granted[store].includes(each))
        .map((each) => `${name} may not read ${each}, which is outside ${names.credentialPath}/*/${name}/`),
    );
  });
}

/** What publishing leaves undone. With `only`, just what concerns that cluster. */
export function leftToDeploy(names: Names, stack: StackFacts, config: Config, only?: string): string[] {
  const shape = fieldChanges(stack.shape, { aws: config.aws, sweeps: config.sweeps }).map(({ path }) => path);
  const forwarders = fieldChanges(stack.forwarders, forwardersOf(names, config))
    .filter(({ path }) => path === (only ?? path))
    .map(({ path }) => `the identity and alarm of the forwarder of ${path}`);
  return [...(only === undefined ? shape : []), ...forwarders];
}
