// Lets `npm start` and `npm test` work in a fresh clone. Plain JavaScript: no compiler is installed yet.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

/** @param {string} path */
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json') - 60_000) {
  console.error('Installing npm packages (first run only)...');
  const install = spawnSync('npm ci --ignore-scripts --include=dev', { stdio: 'inherit', shell: true });
  process.exit(install.status ?? 1);
}
