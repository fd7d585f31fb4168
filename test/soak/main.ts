import { randomInt } from 'node:crypto';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { withExamples } from '../../cli/input/command.ts';
import { scenarios } from '../scenarios/index.ts';
import { isolateEnvironment } from '../support/environment.ts';
import { startWorldFor } from '../support/stage.ts';
import { Soak } from './soak.ts';

const nameOf = ({ operator }) => operator.declaration.name;

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const program = withExamples(new Command('npm run soak --'), 'npm run soak -- --seed 7 --rounds 60')
  .description(
    'Edits and deletes objects while events, the table, the forwarder and the API server misbehave.',
  )
  .addArgument(
    new Argument('[functions...]', 'the scenarios to run; all, if none is named').choices(
      scenarios.map(nameOf),
    ),
  )
  .option('--seed <number>', 'fixes the edits and the faults (default: a random one)', wholeNumber)
  .option('--rounds <number>', 'rounds of faults, each followed by convergence', wholeNumber, 30)
  .option('--patience <seconds>', 'how long a round may take to converge', wholeNumber, 240)
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2))
  .parse();
const { seed = randomInt(1e6), rounds, patience } = program.opts();
const chosen = scenarios.filter((each) => program.args.length === 0 || program.args.includes(nameOf(each)));

process.on('exit', isolateEnvironment());
console.log(`Seed ${seed}: ${chosen.map(nameOf).join(', ')}`);
const world = await startWorldFor(chosen, { progress: console.log });
process.once('SIGINT', () => void world.stop().finally(() => process.exit(130)));
const soak = new Soak(world, chosen, { seed, giveUpMs: patience * 1000, progress: console.log });
const problems = await soak.run(rounds).finally(() => world.stop());

const counts = Object.entries({ passes: world.passes.length, ...soak.faults.counts });
console.log(counts.map(([name, count]) => `${name}: ${count}`).join(', '));
for (const problem of problems) console.error(problem);
const again = ['npm run soak --', ...program.args, `--seed ${seed} --rounds ${rounds}`].join(' ');
console.log(problems.length > 0 ? `Failed. To run it again: ${again}` : 'Passed.');
process.exit(problems.length > 0 ? 1 : 0);
