import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { STEPS } from '../../sandbox/testkit/converge.ts';
import { statusProblems } from '../../sandbox/testkit/status-rules.ts';
import { isKindDeclaration, RESYNC } from '../../shared/operator/declaration.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { seededRandom } from '../support/random.ts';
import { rigFor } from '../support/stage.ts';
import { Faults } from './faults.ts';
import { FlapCounter } from './flaps.ts';
import { Life } from './life.ts';

/** Down and up again is a recovery, and a rollout may follow it. More than that is flapping. */
const FLIPS_TO_RECOVER = 4;
const QUIET_MS = 400;

/**
 * Every operator at once, woken only by the forwarder, timers and sweeps. In each round every case takes its next
 * step. The first three rounds are undisturbed and show how each step ends; in the others it must end the same.
 * The seed fixes the edits and the faults, but not the timing of a real API server.
 */
export class Soak {
  #lives = [];
  #expected = new Map();
  #rigs = [];

  constructor(world, scenarios, { seed, giveUpMs = 240_000, quietTries = 6, progress = () => {} }) {
    Object.assign(this, {
      world,
      scenarios,
      seed,
      giveUpMs,
      quietTries,
      progress,
      random: seededRandom(seed),
    });
    this.faults = new Faults(world, seededRandom(`${seed} events`));
    this.kinds = world.operators
      .map(({ declaration }) => declaration)
      .filter(isKindDeclaration)
      .map(({ kind }) => kind);
  }

  /** Returns the problems of the first round that had any. */
  async run(faultyRounds) {
    const stop = new AbortController();
    this.flaps = new FlapCounter(this.world.admin.connection, this.kinds, stop.signal);
    try {
      await this.#start();
      for (let round = 1 - STEPS.length; round <= faultyRounds; round++) {
        const name = round > 0 ? `round ${round}` : `undisturbed ${STEPS.at(round - 1)}`;
        const startedAt = Date.now();
        const problems = await this.#round(round).catch((error) => [messageOf(error)]);
        if (problems.length > 0) return problems.map((problem) => `seed ${this.seed}, ${name}: ${problem}`);
        this.progress(
          `${name}: ${this.#lives.length} cases converged and went quiet in ${Date.now() - startedAt} ms`,
        );
      }
      return [];
    } finally {
      stop.abort();
      await this.world.halt();
    }
  }

  async #start() {
    const { world } = this;
    for (const scenario of this.scenarios) this.#rigs.push(await rigFor(world, scenario));
    const stages = this.#rigs.map(({ stage }) => stage);
    world.configure(stages.reduce((all, { settings = {} }) => merged(all, settings), {}));
    world.credentials = Object.assign({}, ...stages.map(({ credentials }) => credentials));
    const ownClocks = (request, next) =>
      this.#lives.find((life) => life.owns(request))?.runPass(request, next) ?? next(request);
    await world.run({ deliver: this.faults.deliver, middleware: [ownClocks] });
  }

  async #round(round) {
    this.#lives = this.#lives.filter(({ step }) => step !== 'remove');
    for (const rig of this.#rigs) {
      const idle = !this.#lives.some((life) => life.rig === rig);
      // Later cases overlap, so that one round holds creations, changes and removals.
      if (idle || (round > 0 && !rig.stage.serial && this.random.chance(0.3)))
        this.#lives.push(await Life.prepare(rig));
    }
    if (round > 0) await this.#disturbedSteps(round);
    else for (const life of this.#lives) await life.takeNextStep();
    this.flaps.take(0);

    const unsettled = await this.#converge();
    if (unsettled.length > 0) return unsettled;
    const problems = [...this.flaps.take(FLIPS_TO_RECOVER), ...(await this.#restlessness())];
    for (const life of round > 0 ? [] : this.#lives)
      this.#expected.set(life.declaration.name + life.step, await life.settledState());
    const objects = (await Promise.all(this.kinds.map((kind) => this.world.admin.list(kind)))).flat();
    const live = objects.filter(({ metadata }) => !metadata.deletionTimestamp);
    return [...problems, ...live.flatMap((object) => statusProblems(object))];
  }

  async #disturbedSteps(round) {
    const { faults, random, world } = this;
    const someLife = () => random.pick(this.#lives);
    let startForwarder = () => {};
    const actions = [
      ...this.#lives.map((life) => () => life.takeNextStep()),
      ...this.#lives.map(someLife).map((life) => () => life.meddle(random)),
      () => faults.wipeTable(),
      () => faults.wipeTable(),
    ];
    // Each of these ends in a resync, which would hide a lost wake-up; so every third round has none.
    const turn = round % 3;
    if (turn === 2) actions.push(() => (startForwarder = faults.stopForwarder()));
    if (round % 6 === 3) actions.push(() => faults.restartApiServer());
    const drops = turn === 0;

    faults.begin({ drops });
    const shuffled = actions
      .map((action) => ({ action, place: random.next() }))
      .sort((a, b) => a.place - b.place);
    for (const { action } of shuffled) {
      await action();
      await sleep(random.between(0, 100));
    }
    await sleep(500);
    startForwarder();
    await faults.end();
    await eventually('the watches', () => world.outboard.ready, this.giveUpMs);
    // A dropped event is made good only by the hourly sweep.
    if (drops) await world.outboard.runtime.sweep(RESYNC.name);
  }

  async #converge() {
    const { runtime } = this.world.outboard;
    const deadline = Date.now() + this.giveUpMs;
    const problemOf = async (life) => {
      const [state, expected] = [
        await life.settledState(),
        this.#expected.get(life.declaration.name + life.step),
      ];
      if (!state) return `${life} did not settle; its last passes: ${this.#lastPassesOf(life)}`;
      if (expected && !isDeepStrictEqual(state, expected))
        return `${life} is ${JSON.stringify(state)}, not ${JSON.stringify(expected)}`;
      return undefined;
    };
    for (;;) {
      const passes = this.world.passes.length;
      await sleep(150);
      const problems = await Promise.all(
        this.#lives.map((life) => problemOf(life).catch((error) => `${life}: ${messageOf(error)}`)),
      );
      if (!problems.some(Boolean) || Date.now() > deadline) return problems.filter(Boolean);
      // Time is skipped only while nothing happens, or a slow machine would run into the operators' timeouts.
      const idle =
        this.world.passes.length === passes && runtime.functions.every(({ poller }) => poller.isIdle());
      for (const [index, life] of this.#lives.entries())
        if (idle && problems[index]) await life.skipAhead(runtime);
    }
  }

  #lastPassesOf(life) {
    const own = this.world.passes.filter((pass) =>
      life.owns({ ...pass, operator: { declaration: { name: pass.function } } }),
    );
    return JSON.stringify(
      own.slice(-3).map(({ function: name, cause, outcome, changes }) => ({ name, cause, outcome, changes })),
    );
  }

  /** A resync of everything must write nothing. Kubernetes's own controllers may still be at work, so it gets a few tries. */
  async #restlessness() {
    const { world } = this;
    let problems;
    for (let tries = 0; tries < this.quietTries && problems?.length !== 0; tries++) {
      const from = world.passes.length;
      this.flaps.take(0);
      await world.outboard.runtime.sweep(RESYNC.name);
      const timeout = new AbortController();
      const busy = await Promise.race([world.quiet(QUIET_MS), sleep(this.giveUpMs, true, timeout)]);
      timeout.abort();
      const passes = world.passes.slice(from);
      const describe = ({ function: name, key, cause, changes, outcome }) =>
        `${name} ${key.namespace ?? ''}/${key.name ?? ''}, woken by ${cause}: ${changes.join(', ') || outcome.message || outcome.type}`;
      if (busy) return [...this.flaps.take(0), `passes never stopped; the last: ${describe(passes.at(-1))}`];
      const restless = passes.filter(
        ({ changes, outcome }) => changes.length > 0 || outcome.type === 'failed',
      );
      problems = [...this.flaps.take(0), ...restless.map((pass) => `not quiet: ${describe(pass)}`)];
      if (problems.length > 0) await sleep(tries * 1000);
    }
    return problems;
  }
}

const merged = (all, more) => ({
  ...all,
  ...Object.fromEntries(
    Object.entries(more).map(([name, value]) => [
      name,
      Array.isArray(value)
        ? [...(all[name] ?? []), ...value]
        : typeof value === 'object'
          ? { ...all[name], ...value }
          : value,
    ]),
  ),
});
