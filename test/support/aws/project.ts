import {
  copyFileSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { runCli, startProgram } from '../cli.ts';

/** A stand-in for a clone, so that a test has an outboard.yaml and a .serverless of its own. */
export class Project {
  folder;
  /** Added to the environment of every command. */
  env = { NO_COLOR: '1' };

  /** With `folder`, it is the real project there. */
  constructor(settings, folder) {
    this.folder = folder ?? mkdtempSync(join(tmpdir(), 'outboard-project-'));
    if (folder) return;
    for (const name of ['events', 'functions', 'infra', 'shared', 'lambda.ts'])
      symlinkSync(resolve(name), this.path(name));
    copyFileSync('serverless.yml', this.path('serverless.yml'));
    if (settings) this.configure(settings);
  }

  path(...steps) {
    return join(this.folder, ...steps);
  }

  configure(settings, file = 'outboard.yaml') {
    writeFileSync(this.path(file), stringify(settings));
  }

  /** Gives `{ code, stdout, stderr }`. */
  attempt(args, env = {}) {
    const options = { cwd: this.folder, env: { ...this.env, ...env } };
    return startProgram(this.#program('serverless') ?? resolve('node_modules/.bin/serverless'), args, options)
      .exited;
  }

  async serverless(args, env) {
    const result = await this.attempt(args, env);
    if (result.code !== 0)
      throw new Error(`serverless ${args.join(' ')} failed:\n${result.stdout}${result.stderr}`);
    return result;
  }

  outboard(...args) {
    const [own, options] = [this.#program('outboard'), { cwd: this.folder, env: this.env }];
    return own ? startProgram(own, args, options).exited : runCli(args, options);
  }

  #program(name) {
    return [this.path('node_modules', '.bin', name)].find(existsSync);
  }

  get templatePath() {
    return this.path('.serverless', 'cloudformation-template-update-stack.json');
  }

  get template() {
    return JSON.parse(readFileSync(this.templatePath, 'utf8'));
  }

  zipOf(functionName) {
    return this.path('.serverless', `${functionName}.zip`);
  }

  remove() {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** The properties of a template's resources of one type, by logical id. */
export const resourcesOf = ({ Resources }, type) =>
  Object.fromEntries(
    Object.entries(Resources)
      .filter(([, { Type }]) => Type === `AWS::${type}`)
      .map(([id, { Properties }]) => [id, Properties]),
  );
