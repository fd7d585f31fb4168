import { configSchema } from '../../functions/settings.ts';
import { CLUSTER, startWorld } from './world.ts';

/** One world with all that these scenarios need. `options` are those of `startWorld`. */
export function startWorldFor(scenarios, options = {}) {
  const all = scenarios.flatMap(({ operator, supporting = [] }) => [operator, ...supporting]);
  const operators = [...new Map(all.map((each) => [each.declaration.name, each])).values()];
  const ours = operators.map(
    ({ declaration: { kind } }) => `${kind.plural}.${kind.apiVersion.split('/')[0]}`,
  );
  // A companion CRD gives way to the real one.
  const crds = scenarios
    .flatMap((each) => each.crds ?? [])
    .filter(({ metadata }) => !ours.includes(metadata.name));
  const needs = (part) => scenarios.some((each) => each.sandbox?.[part] !== false);
  return startWorld({
    operators,
    crds,
    controllers: needs('controllers'),
    scheduler: needs('scheduler'),
    ...options,
  });
}

/** Starts a scenario's stand-ins, and returns the `Rig` that `Drive` and `stopAtEveryCall` take. */
export async function rigFor(world, scenario) {
  const stage = await scenario.start(world.sandbox);
  const settings = configSchema.parse({ clusters: { [CLUSTER]: stage.settings ?? {} } }).clusters[CLUSTER];
  const credential = async (reference) => stage.credentials?.[reference.env];
  return {
    admin: world.admin,
    stage,
    operator: scenario.operator,
    request(operator, key) {
      const request = world.request(operator, { metadata: key }, { settings });
      return { ...request, world: { ...request.world, credential } };
    },
  };
}
