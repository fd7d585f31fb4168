// Lets `npm start` and `npm test` work in a fresh clone. Plain JavaScript: no compiler is installed yet.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/.bin/tsx')) {
  console.error('Installing npm packages (first run only)...');
  const install = spawnSync('npm ci --ignore-scripts --include=dev', { stdio: 'inherit', shell: true });
  process.exit(install.status ?? 1);
}
