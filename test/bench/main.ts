import { accessSync, constants, readdirSync, statSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { join, resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import colors from 'picocolors';
import { withExamples } from '../../cli/input/command.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { isolateEnvironment } from '../support/environment.ts';
import type { Figure, Section } from './figure.ts';
import { profiled } from './profile.ts';

const all = readdirSync(new URL('sections', import.meta.url))
  .filter((file) => file.endsWith('.ts'))
  .map((file) => file.slice(0, -3))
  .sort();

const program = withExamples(
  new Command('npm run bench --'),
  'npm run bench -- provisioners --peer ./coder-k8s-tuned ./coder-k8s',
)
  .description('Prints each figure beside its target. Exits 1 if a target is missed or a section fails.')
  .addArgument(new Argument('[sections...]', 'the sections to run; all, if none is named').choices(all))
  .option('--profile', 'write CPU profiles to .outboard/profiles, and print the costliest functions')
  .option(
    '--peer <paths...>',
    'also measure these binaries of the Go operator, coder/coder-k8s',
    (path, before: string[]) => [...before, executable(path)],
    [],
  )
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2))
  .parse();

function executable(path: string): string {
  try {
    accessSync(path, constants.X_OK);
    if (statSync(path).isFile()) return resolve(path);
  } catch {
    // Reported below, as a folder is.
  }
  throw new InvalidArgumentError('It is not a program; build one with `go build` in coder/coder-k8s.');
}

async function measure(name: string): Promise<Figure[]> {
  const { peer: peers, profile } = program.opts();
  const profileFolder = profile ? join('.outboard', 'profiles', name) : undefined;
  try {
    const section: Section = (await import(`./sections/${name}.ts`)).default;
    const run = () => section({ peers, profileFolder: profileFolder && resolve(profileFolder) });
    return await (profileFolder ? profiled(profileFolder, run) : run());
  } catch (error) {
    return [{ name: 'the section failed', value: messageOf(error), target: 'it runs', met: false }];
  }
}

function print(figures: Figure[]): void {
  const width = (field: 'name' | 'value') => Math.max(...figures.map((figure) => figure[field].length));
  for (const { name, value, target, met } of figures) {
    const verdict = !met ? colors.red('MISSED') : target ? colors.green('met   ') : '      ';
    const goal = target && `target: ${target}`;
    console.log(
      `  ${verdict}  ${name.padEnd(width('name'))}  ${value.padEnd(width('value'))}  ${goal}`.trimEnd(),
    );
  }
}

process.on('exit', isolateEnvironment());
process.on('SIGINT', () => process.exit(130));
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}`;
console.log(`Node ${process.version} on ${machine}; load average ${loadavg()[0].toFixed(1)} at the start`);

const figures: Figure[] = [];
for (const name of program.args.length > 0 ? program.args : all) {
  console.log(`\n${colors.bold(name)}`);
  const measured = await measure(name);
  print(measured);
  figures.push(...measured);
}
const judged = figures.filter(({ target, met }) => target || !met);
const missed = judged.filter(({ met }) => !met).length;
console.log(`\n${judged.length - missed} of ${judged.length} targets met`);
process.exit(missed > 0 ? 1 : 0);
