import { readdirSync, readFileSync, statSync } from 'node:fs';
import { inPackage } from '../../infra/project/package-root.ts';
import packageJson from '../../package.json' with { type: 'json' };

interface NewProject {
  name: string;
  /** The dependency on Outboard, as `package.json` holds it. */
  outboard: string;
  builtIn: readonly string[];
}

const pick = (versions: Record<string, string>, ...names: string[]) =>
  Object.fromEntries(names.map((name) => [name, versions[name]]));

/** The files of a new project, by path. Those that are the same in every project come from `examples/project`. */
export function projectFiles({ name, outboard, builtIn }: NewProject): Record<string, string> {
  const template = (path: string): string => inPackage('examples', 'project', path);
  const copied = readdirSync(template(''), { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(template(path)).isFile())
    .map((path) => [path, readFileSync(template(path), 'utf8')] as const);
  const manifest = {
    name,
    private: true,
    type: 'module',
    engines: packageJson.engines,
    outboard: { operators: 'operators/index.ts' },
    scripts: { dev: 'outboard dev', test: 'tsc && vitest run' },
    dependencies: { outboard, ...pick(packageJson.dependencies, 'zod') },
    devDependencies: pick(packageJson.devDependencies, 'osls', 'typescript', 'vitest'),
  };
  const compilerOptions = {
    target: 'es2023',
    module: 'nodenext',
    types: ['node'],
    strict: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    noEmit: true,
  };
  const files = Object.fromEntries(copied);
  const names = builtIn.map((each) => `'${each}'`).join(', ');
  return {
    ...files,
    'operators/index.ts':
      files['operators/index.ts']?.replace('string[] = []', `string[] = [${names}]`) ?? '',
    'package.json': `${JSON.stringify(manifest, null, 2)}\n`,
    'tsconfig.json': `${JSON.stringify({ compilerOptions, include: ['operators'] }, null, 2)}\n`,
    // npm leaves a file of this name out of a package.
    '.gitignore': 'node_modules\n.outboard\n.serverless\n',
  };
}
