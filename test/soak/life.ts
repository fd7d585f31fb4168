import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAbsent } from '../../sandbox/control-plane/admin.ts';
import { Drive, STEPS } from '../../sandbox/testkit/converge.ts';
import { controllerOf } from '../../shared/kube/types.ts';
import { PAUSED, RESYNC } from '../../shared/operator/declaration.ts';
import { CLUSTER } from '../support/world.ts';

/** Deleting one of these loses nothing, so it must come back as it was. */
const REPLACEABLE = ['Deployment', 'Service', 'Role', 'RoleBinding'];

/** One case of a scenario, on its way from creation to removal, with a clock of its own. */
export class Life {
  /** The last one taken. */
  step;
  /** By function and key: when the wait that its last pass asked for ends, on this case's clock. */
  #waits = new Map();

  constructor(rig, drive) {
    Object.assign(this, { rig, drive, admin: rig.admin, declaration: rig.operator.declaration });
  }

  static async prepare(rig) {
    return new Life(rig, await Drive.prepare(rig));
  }

  toString() {
    return `${this.declaration.name} ${this.drive.id}, after ${this.step}`;
  }

  owns({ operator, key }) {
    if (key.name === undefined) return operator.declaration.name === this.declaration.name;
    return `${key.namespace}/${key.name}`.includes(this.drive.id);
  }

  async runPass(request, next) {
    const now = () => request.now() + this.drive.clockOffsetMs;
    const result = await next({ ...request, now });
    const { outcome, retryAfterMs = 0 } = result;
    const place = JSON.stringify([request.operator.declaration.name, request.key]);
    if (outcome.type === 'wait') this.#waits.set(place, now() + Math.max(outcome.ms, retryAfterMs));
    else this.#waits.delete(place);
    return result;
  }

  /** Moves its clock on, and fires the timers and sweeps that would have fired in that time, but no resync. */
  async skipAhead(runtime) {
    const { roundMs } = this.drive.case;
    if (!roundMs) return;
    const [before, after] = [this.drive.clockOffsetMs, (this.drive.clockOffsetMs += roundMs)];
    for (const [place, due] of this.#waits)
      if (due <= Date.now() + after) await runtime.wake(...JSON.parse(place), 'timer');
    const due = ({ name, everyMs }) =>
      name !== RESYNC.name && Math.floor(after / everyMs) > Math.floor(before / everyMs);
    for (const { operator, key } of await this.drive.case.keys()) {
      const { name, sweeps } = operator.declaration;
      if (sweeps.some(due)) await runtime.wake(name, { ...key, cluster: CLUSTER }, 'sweep');
    }
  }

  takeNextStep() {
    this.step = STEPS[STEPS.indexOf(this.step) + 1];
    return this.drive.act(this.step);
  }

  /** An edit or a deletion that must leave no trace in the end. */
  async meddle(random) {
    const { kind } = this.declaration;
    const [object] = (await this.admin.list(kind)).filter(({ metadata }) =>
      `${metadata.namespace}/${metadata.name}`.includes(this.drive.id),
    );
    const annotate = (annotations) =>
      object && unlessAbsent(this.admin.patch(kind, object, { metadata: { annotations } }));
    const [choice, which] = [random.pick(['annotate', 'pause', 'delete a child']), random.next()];
    if (choice === 'annotate') return annotate({ 'example.com/touched': String(which) });
    if (choice === 'pause') {
      await annotate({ [PAUSED]: 'true' });
      await sleep(which * 200);
      return annotate({ [PAUSED]: null });
    }
    const children = await this.#children();
    const victim = children[Math.floor(which * children.length)];
    return victim && this.admin.delete(victim.kind, victim.object);
  }

  async #children() {
    const kinds = (this.declaration.children ?? [])
      .map(({ kind }) => kind)
      .filter(({ kind }) => REPLACEABLE.includes(kind));
    const lists = await Promise.all(kinds.map((kind) => this.admin.list(kind, { namespace: this.drive.id })));
    const ours = (object) => controllerOf(object)?.kind === this.declaration.kind.kind;
    return lists.flatMap((objects, index) =>
      objects.filter(ours).map((object) => ({ kind: kinds[index], object })),
    );
  }

  /** Undefined until the step has settled. Children are left out after the removal: collecting them is not our work. */
  async settledState() {
    if (!(await this.drive.case.settled(this.step))) return undefined;
    const children = this.step === 'remove' ? [] : await this.#children();
    return { state: await this.drive.state(), children: children.map(({ kind }) => kind.kind) };
  }
}
