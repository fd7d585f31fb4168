import { afterAll, beforeAll, expect, it } from 'vitest';
import { scenarios } from '../scenarios/index.ts';
import { Soak } from '../soak/soak.ts';
import { startWorldFor } from '../support/stage.ts';

let world;
beforeAll(async () => {
  world = await startWorldFor(scenarios);
});
afterAll(() => world?.stop());

it(
  'guarantees 1, 8 and 9: every kind converges and goes quiet once the faults end',
  { timeout: 900_000 },
  async () => {
    const soak = new Soak(world, scenarios, { seed: 1 });

    expect(await soak.run(3)).toEqual([]);
    expect(Object.entries(soak.faults.counts).filter(([, count]) => count === 0)).toEqual([]);
  },
);

it('the soak catches a condition that flaps, and names its seed', async () => {
  const sound = scenarios.find(({ operator }) => operator.declaration.name === 'coder-provisioner');
  const conclude = (pass, outcome) => {
    sound.operator.conclude(pass, outcome);
    pass.status.condition('Restless', pass.status.find('Restless')?.status !== 'True', 'Flipped');
  };
  world.operators = [{ ...sound.operator, conclude }];

  const problems = await new Soak(world, [sound], { seed: 7, quietTries: 1 }).run(0);

  expect(problems.join('\n')).toMatch(/^seed 7, undisturbed create: CoderProvisioner .*Restless flapped/m);
});
