import { copyFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { Project } from '../support/aws/project.ts';
import { released, releasedPath } from './released.ts';

it('packages the released serverless.yml and outboard.yaml with the same logical IDs and names', async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  for (const file of ['serverless.yml', 'outboard.yaml'])
    copyFileSync(releasedPath(file), project.path(file));

  await project.serverless(['package', '--stage', 'prod', '--region', 'eu-central-1']);

  expect(project.template.Resources).toMatchObject(released('resources.json'));
});
