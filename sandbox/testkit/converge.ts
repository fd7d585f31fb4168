import { setTimeout as sleep } from 'node:timers/promises';
import { runWithMiddleware, type PassMiddleware, type PassRequest } from '../../shared/controller/pass.ts';
import { namespaces } from '../../shared/kube/kinds.ts';
import type { Key } from '../../shared/operator/key.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import type { PassResult } from '../../shared/workqueue/work.ts';
import type { Admin } from '../control-plane/admin.ts';
import type { Case, Stage } from './scenario.ts';

export const STEPS = ['create', 'change', 'remove'] as const;
export type Step = (typeof STEPS)[number];

/** A started scenario, and the means to run passes on it. */
export interface Rig {
  admin: Admin;
  stage: Stage;
  /** The function under test. */
  operator: Operator;
  request(operator: Operator, key: Omit<Key, 'cluster'>): PassRequest;
}

const GIVE_UP_MS = 150_000;
let cases = 0;

/** One case, driven pass by pass: no queue, no forwarder, and a clock of its own. */
export class Drive {
  readonly id: string;
  readonly case: Case;
  clockOffsetMs = 0;
  readonly #rig: Rig;

  private constructor(rig: Rig, id: string, prepared: Case) {
    this.#rig = rig;
    this.id = id;
    this.case = prepared;
  }

  static async prepare(rig: Rig): Promise<Drive> {
    // All of one length, so that no ID is part of another.
    const id = `drive${String(++cases).padStart(4, '0')}`;
    await rig.admin.apply(namespaces, { metadata: { name: id } });
    return new Drive(rig, id, await rig.stage.prepare(id));
  }

  /** Does what the user would, and runs no pass. */
  async act(step: Step): Promise<void> {
    if (step === 'create') await this.#rig.admin.applyAll(this.case.manifests, this.id);
    else await this.case[step]();
  }

  request(operator: Operator, key: Omit<Key, 'cluster'>): PassRequest {
    const request = this.#rig.request(operator, key);
    return { ...request, now: () => request.now() + this.clockOffsetMs };
  }

  /**
   * Runs rounds of passes until the step has settled and a whole round changes nothing.
   * `disturbed` says whether a fault struck since it was last asked; such a round counts for nothing.
   */
  async converge(
    step: Step,
    middleware: readonly PassMiddleware[] = [],
    disturbed = () => false,
  ): Promise<PassResult[]> {
    const all: PassResult[] = [];
    const deadline = Date.now() + GIVE_UP_MS;
    for (let idleRounds = 0; ;) {
      const round: PassResult[] = [];
      for (const { operator, key } of await this.case.keys()) {
        round.push(await runWithMiddleware(this.request(operator, key), middleware));
      }
      all.push(...round);
      const struck = disturbed();
      const changed = round.some(({ changes }) => changes.length > 0);
      const settled = !struck && (await this.case.settled(step));
      if (settled && !changed && !round.some(({ outcome }) => outcome.type === 'failed')) return all;
      if (Date.now() > deadline) {
        const last = round.map(({ outcome, changes }) => ({ ...outcome, changes }));
        throw new OutboardError(`${step} did not settle; the last round was ${JSON.stringify(last)}`);
      }
      if (struck) continue;
      if (!settled) this.clockOffsetMs += this.case.roundMs ?? 0;
      idleRounds = changed ? 0 : idleRounds + 1;
      await sleep(Math.min(idleRounds * 25, 500));
    }
  }

  /** The case's state with its ID blanked out, to compare with another's. */
  async state(): Promise<unknown> {
    return JSON.parse(JSON.stringify((await this.case.state()) ?? null).replaceAll(this.id, '<id>'));
  }
}
