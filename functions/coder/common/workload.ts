import {
  controls,
  done,
  kinds,
  outcomeOf,
  stalled,
  Stop,
  together,
  type Outcome,
  type Pass,
} from '../../../shared/index.ts';
import { readinessOf } from './fields.ts';

export type Deployment = NonNullable<typeof kinds.deployments.shape>;
export type Template = NonNullable<Deployment['spec']>['template'];
type Status = { observedGeneration?: number; readyReplicas?: number; phase?: string };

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
    reportPods(pass, await converge(live));
    return done;
  } catch (error) {
    const outcome = outcomeOf(error, 'ChildNotWritten');
    status.condition('DeploymentReady', false, outcome.reason, outcome.message);
    return outcome;
  }
}

export function reportPods(
  { status }: Pass<unknown, Status>,
  deployment: Deployment | undefined,
  advice = '',
): void {
  status.set(readinessOf(deployment));
  if (status.current.phase === 'Ready') status.condition('DeploymentReady', true, 'MinimumReplicasReady');
  else status.condition('DeploymentReady', false, 'NoReplicasReady', `no pod is ready${advice}`);
}

/**
 * Runs `next` once `first` has ended, also if it failed. Pods are better made after their ServiceAccount, but a stuck
 * account must not keep an edit from reaching them.
 */
export async function afterwards<T>(first: Promise<unknown>, next: () => Promise<T>): Promise<T> {
  return (await together([first, first.then(next, next)]))[1];
}

export const variableIn = (template: Template | undefined, name: string) =>
  template?.spec?.containers[0]?.env?.findLast((each) => each.name === name);

export function refuseServiceName(name: string): void {
  if (/^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return;
  const rule = 'at most 63 lower-case letters, digits and inner dashes, starting with a letter';
  throw new Stop(stalled('InvalidName', `no Service can be named ${name} (${rule}); rename this object`));
}
