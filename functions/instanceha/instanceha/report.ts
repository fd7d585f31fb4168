import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { messageOf } from '../../../shared/errors.ts';
import { hasStatus } from '../../../shared/kube/request.ts';
import { failed, stalled, wait, type Unfinished } from '../../../shared/queue/outcome.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import { errorMessage, type ConditionType, type Findings, type Problem } from './conditions.ts';

/** A stop whose condition has a wording and a severity of its own. Any other error is a Warning. */
export class Blocked extends Stop {
  readonly severity: Problem['severity'];

  constructor(severity: Problem['severity'], outcome: Unfinished) {
    super(outcome);
    this.severity = severity;
  }
}

/** Its arrival brings a pass too, so the timer may slow down. */
export const missing = (severity: Problem['severity'], message: string): Blocked =>
  new Blocked(severity, wait(10 * SECOND, 'InputMissing', message, 5 * MINUTE));

export const invalid = (cause: string): Blocked =>
  new Blocked('Error', stalled('InvalidSpec', errorMessage('InputReady', cause)));

/** For the write of a child that may be deleted under it. */
export async function unlessVanished<T>(write: Promise<T>, message: string): Promise<T> {
  try {
    return await write;
  } catch (error) {
    throw hasStatus(error, 404)
      ? new Blocked('Info', wait(5 * SECOND, 'ChildVanished', message, MINUTE))
      : error;
  }
}

/** Collects what the steps of one pass find. */
export class Report {
  readonly findings: Findings = {};

  /** Runs a part of what a condition stands for. Only a failure is noted, and it ends the pass. */
  async part<T>(type: ConditionType, run: () => T | Promise<T>): Promise<T> {
    try {
      return await run();
    } catch (error) {
      // Also what the API server finds invalid is retried: while we wait for an edit, no host is watched.
      const outcome = error instanceof Stop ? error.outcome : failed('ReconcileFailed', messageOf(error));
      this.findings[type] =
        error instanceof Blocked
          ? { severity: error.severity, message: outcome.message }
          : { severity: 'Warning', message: errorMessage(type, outcome.message) };
      throw new Stop(outcome);
    }
  }

  /** Runs all, or the last part, of what a condition stands for. */
  async step<T>(type: ConditionType, run: () => T | Promise<T>): Promise<T> {
    const result = await this.part(type, run);
    this.findings[type] = true;
    return result;
  }
}
