import { MINUTE, outcomeOf, wait, type Unfinished } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import type { Labels } from '../apis/requirements.ts';
import type { CloudProfile } from './profile.ts';
import type { CloudProvider, Instance } from './provider.ts';

/** The cloud says that the server does not exist. */
export class NotFoundError extends OutboardError {}

/** This offering cannot be bought now. Another may be. */
export class InsufficientCapacityError extends OutboardError {}

/** The account may hold no more of the instance types that have these labels. */
export class QuotaExceededError extends InsufficientCapacityError {
  readonly labels: Labels;

  constructor(message: string, labels: Labels = {}) {
    super(message);
    this.labels = labels;
  }
}

/** The cloud answered an order with an error that has no known meaning. Another offering may not meet it. */
export class OrderRefusedError extends OutboardError {}

/** The class is missing or has failed its checks. */
export class NodeClassNotReadyError extends OutboardError {}

/** A server of the claim's name exists already. */
export class NameTakenError extends OutboardError {}

/** The cloud refuses until a person acts, for example on a bad token. */
export class CloudRefusedError extends OutboardError {
  readonly reason: string;

  constructor(cloud: Pick<CloudProfile, 'name'>, message: string) {
    super(message);
    this.reason = refusedReason(cloud);
  }
}

export const refusedReason = ({ name }: Pick<CloudProfile, 'name'>): string => `${name}Refused`;

/** For `catch`: a server that is gone gives undefined. */
export function ignoreGone(error: unknown): undefined {
  if (!(error instanceof NotFoundError)) throw error;
  return undefined;
}

/** Starts the deletion, and says whether the server is gone. */
export const deleteInstance = async (cloud: CloudProvider, instance: Instance): Promise<boolean> =>
  (await cloud.delete(instance).then(() => false, ignoreGone)) ?? true;

/** As `outcomeOf`, but what only a person can fix is retried slowly. */
export const outcomeOfCall = (error: unknown, reason: string): Unfinished =>
  error instanceof CloudRefusedError
    ? wait(5 * MINUTE, error.reason, error.message)
    : outcomeOf(error, reason);
