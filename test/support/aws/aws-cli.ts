import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ensurePrograms } from '../../../sandbox/control-plane/programs.ts';

const AWS_CLI = { name: 'aws-cli', programs: ['aws'], pinned: true, condaPackages: ['awscli'] };

/** A folder for the PATH that holds AWS's command line and nothing else. */
export async function awsCliIn(parent) {
  const folder = join(parent, 'aws-cli');
  mkdirSync(folder);
  symlinkSync((await ensurePrograms(AWS_CLI))('aws'), join(folder, 'aws'));
  return folder;
}
