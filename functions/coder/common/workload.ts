import {
  APPLIED,
  conditionOf,
  controls,
  done,
  kinds,
  outcomeOf,
  stalled,
  Stop,
  type Outcome,
  type Pass,
  type Resource,
} from '../../../shared/index.ts';
import { readinessOf } from './fields.ts';

export type Deployment = NonNullable<typeof kinds.deployments.shape>;
type Status = { observedGeneration?: number; readyReplicas?: number; phase?: string };

const [SOME_READY, NONE_READY] = ['MinimumReplicasReady', 'NoReplicasReady'];

/**
 * Reads the Deployment, lets `converge` write it and what goes with it, and reports on the pods.
 * The phase follows the pods also when a write fails.
 */
export async function runWorkload(
  pass: Pass<unknown, Status>,
  name: string,
  converge: (live: Deployment | undefined) => Promise<Deployment | undefined>,
): Promise<Outcome> {
  const { status, object } = pass;
  try {
    const live = await pass.kube.get(kinds.deployments, name, object.metadata.namespace);
    status.set(readinessOf(live && controls(object, live) ? live : undefined));
    status.set(readinessOf(await converge(live)));
    if (status.current.phase === 'Ready') status.condition('DeploymentReady', true, SOME_READY);
    else status.condition('DeploymentReady', false, NONE_READY, 'no pod is ready');
    return done;
  } catch (error) {
    const outcome = outcomeOf(error, 'ChildNotWritten');
    status.condition('DeploymentReady', false, outcome.reason, outcome.message);
    return outcome;
  }
}

/**
 * The Go operator repeats a variable that `extraEnv` overrides, which server-side apply cannot do.
 * Dropping the repeat would restart the pods for nothing, so it waits for the next edit of the spec.
 */
export function awaitsAnEdit(owner: Resource<unknown, Status>, live: Deployment | undefined): boolean {
  if (!live || !controls(owner, live) || live.metadata.annotations?.[APPLIED]) return false;
  const names = live.spec?.template.spec?.containers[0]?.env?.map(({ name }) => name) ?? [];
  const reported = conditionOf(owner, 'DeploymentReady');
  const failedBefore = reported && ![SOME_READY, NONE_READY].includes(reported.reason);
  const edited = (reported ?? owner.status)?.observedGeneration !== owner.metadata.generation;
  return new Set(names).size < names.length && !edited && !failedBefore;
}

export function refuseServiceName(name: string): void {
  if (/^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return;
  const rule = 'at most 63 lower-case letters, digits and inner dashes, starting with a letter';
  throw new Stop(stalled('InvalidName', `no Service can be named ${name} (${rule}); rename this object`));
}
