import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { declarations } from '../../functions/declarations.ts';
import { stopAtEveryCall } from '../../sandbox/testkit/stop-at-every-call.ts';
import { scenarios } from '../scenarios/index.ts';
import { rigFor, startWorldFor } from '../support/stage.ts';

const exhaustive = process.env.OUTBOARD_FAULTS === 'all';
const timeout = exhaustive ? 3_600_000 : 600_000;
const nameOf = (scenario) => scenario.operator.declaration.name;

let world;
beforeAll(async () => {
  world = await startWorldFor(scenarios);
});
afterAll(() => world?.stop());

it('has a scenario for every function', () => {
  expect(scenarios.map(nameOf).sort()).toEqual(declarations.map(({ name }) => name).sort());
});

describe('guarantee 7, stoppable anywhere', () => {
  for (const scenario of scenarios) {
    it(`${nameOf(scenario)} ends the same whichever call is stopped or fails`, { timeout }, async () => {
      const rig = await rigFor(world, scenario);

      const { problems, ...counts } = await stopAtEveryCall(rig, exhaustive ? { alone: () => true } : {});

      console.log(nameOf(scenario), JSON.stringify(counts));
      expect(problems).toEqual([]);
      expect(counts.faults).toBeGreaterThan(counts.calls * 3);
      await world.expectSoundStatus();
    });
  }

  it('catches a reconciler that forgets a key when it is stopped', async () => {
    const sound = scenarios.find((each) => nameOf(each) === 'coder-provisioner');
    // It lets the finalizer go whether or not the key was revoked.
    const finalize = (pass) => sound.operator.finalize(pass).catch(() => {});
    const careless = { ...sound.operator, finalize };
    const rig = await rigFor(world, sound);
    const request = (_operator, key) => rig.request(careless, key);

    const { problems } = await stopAtEveryCall({ ...rig, request }, { alone: () => false });

    expect(problems.join('\n')).toMatch(
      /^500 at .* after remove the state is \{"keys":\[\{"name":"renamed"/m,
    );
  });
});
