import {
  failed,
  hasStatus,
  MINUTE,
  SECOND,
  stalled,
  Stop,
  wait,
  type Unfinished,
} from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { errorMessage, type ConditionType, type Findings, type Problem } from './conditions.ts';

/** A `Stop` that sets its condition's message and severity. Any other error is a Warning. */
export class Blocked extends Stop {
  readonly severity: Problem['severity'];

  constructor(severity: Problem['severity'], outcome: Unfinished) {
    super(outcome);
    this.severity = severity;
  }
}

/** The input's creation also causes a pass, so the timer may slow down. */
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

  /** Runs one of a condition's steps. Only a failure is recorded, and it ends the pass. */
  async part<T>(type: ConditionType, run: () => T | Promise<T>): Promise<T> {
    try {
      return await run();
    } catch (error) {
      // An object that the API server finds invalid is retried too, because no host is monitored until the agent
      // runs.
      const outcome = error instanceof Stop ? error.outcome : failed('ReconcileFailed', messageOf(error));
      this.findings[type] =
        error instanceof Blocked
          ? { severity: error.severity, message: outcome.message }
          : { severity: 'Warning', message: errorMessage(type, outcome.message) };
      throw new Stop(outcome);
    }
  }

  /** Runs a condition's last step, and records success or failure. */
  async step<T>(type: ConditionType, run: () => T | Promise<T>): Promise<T> {
    const result = await this.part(type, run);
    this.findings[type] = true;
    return result;
  }
}
