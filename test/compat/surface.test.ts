import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { loadConfig } from '../../shared/config/load.ts';
import { startProgram } from '../support/cli.ts';
import { released, releasedPath } from './released.ts';

it.each(Object.entries(released('exports.json')))('%s exports what it did', async (entry, names) => {
  const module = await import(entry);

  const missing = Object.entries(names).flatMap(([name, members]) => {
    if (!(name in module)) return [name];
    const holder = module[name].prototype ?? module[name];
    return members.filter((member) => !(member in holder)).map((member) => `${name}.${member}`);
  });

  expect(missing).toEqual([]);
});

it('compiles a program that was written against the release', async () => {
  const { code, stdout } = await startProgram('node_modules/.bin/tsc', ['-p', releasedPath('tsconfig.json')])
    .exited;

  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});

it.each(Object.entries(released('commands.json')))(
  '`outboard %s` takes the flags that it did',
  async (command, flags) => {
    const [name, subcommand] = command.split(' ');
    const defined = new Command(name);
    (await import(`../../cli/commands/${name}.ts`)).define(defined);

    const help = (defined.commands.find((each) => each.name() === subcommand) ?? defined).helpInformation();

    expect(readFileSync('cli/program.ts', 'utf8')).toContain(`  ${name}: `);
    expect(help.split(/[\s,]+/)).toEqual(expect.arrayContaining(flags));
  },
);

it.each(Object.entries(released('functions.json')))('keeps the function %s', (name, { sweeps, ...rest }) => {
  const { family, kind, finalizer, sweeps: now } = declarations.find((each) => each.name === name);

  expect({ family, kind: kind.kind, finalizer }).toEqual(rest);
  expect(now.map((sweep) => sweep.name)).toEqual(expect.arrayContaining(sweeps));
});

it('keeps every setting, with its value', () => {
  const path = releasedPath('outboard.yaml');

  expect(loadConfig(path, descriptors)).toMatchObject(parse(readFileSync(path, 'utf8')));
});

it('keeps every metric name', () => {
  const source = ['cli', 'forwarder', 'functions', 'shared']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((file) => file.endsWith('.ts'))
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n')
    // Karpenter's core puts the cloud's ID into its metric names.
    .replace(/karpenter_\$\{[\w.]+\}/g, 'karpenter_hetzner');
  const recorded = [...source.matchAll(/\.(?:count|observe|gauge)\(\s*['`](\w+)['`]/g)].map(
    ([, name]) => name,
  );

  expect(recorded).toEqual(expect.arrayContaining(released('metrics.json')));
});
