import { readdirSync, statSync } from 'node:fs';
import { build } from 'esbuild';
import { lambdaOptions } from '../../../infra/build/bundle.ts';
import { Project } from '../../support/aws/project.ts';
import { startProgram } from '../../support/cli.ts';
import { forComparison, median } from '../figure.ts';

const ROUNDS = 25;
const MAX_ZIP_BYTES = 1_000_000;
const MAX_IMPORT_RATIO = 1.5;

/** The least that any such function would load: only the three AWS clients that every pass needs. */
const BASELINE = `
  export { default as middy } from '@middy/core';
  export { KubeConfig } from '@kubernetes/client-node/dist/config.js';
  export { DynamoDBClient, GetItemCommand, UpdateItemCommand } from '@aws-sdk/client-dynamodb';
  export { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
  export { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
  import * as z from 'zod';
  export const batch = z.object({ Records: z.array(z.object({ body: z.string() })) });`;

async function importMs(file) {
  const script =
    'const at = performance.now(); import(process.argv[1]).then(() => console.log(performance.now() - at))';
  const { code, stdout, stderr } = await startProgram(process.execPath, ['-e', script, file]).exited;
  if (code !== 0) throw new Error(stderr);
  return parseFloat(stdout);
}

/**
 * What `serverless package` makes. Each bundle is imported in a new process, in turns with a baseline that
 * is bundled with the same options; the figure is the median of the rounds.
 */
export default async function () {
  const project = new Project();
  try {
    await project.serverless(['package']);
    const stdin = { contents: BASELINE, resolveDir: process.cwd() };
    await build({ ...lambdaOptions, stdin, outdir: project.path('baseline') });

    const names = readdirSync(project.path('.outboard', 'dev'));
    const files = ['baseline', ...names.map((name) => `.outboard/dev/${name}`)].map((folder) =>
      project.path(folder, 'index.mjs'),
    );
    const times = files.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, file] of files.entries()) times[index].push(await importMs(file));
    }

    const [baselineMs, ...functionMs] = times.map(median);
    const figures = names.map((name, index) => {
      const [bytes, ratio] = [statSync(project.zipOf(name)).size, functionMs[index] / baselineMs];
      return {
        name: `${name}: zip, cold import`,
        value: `${Math.round(bytes / 1000)} kB, ${functionMs[index].toFixed(0)} ms (${ratio.toFixed(2)} times)`,
        target: `under 1 MB, at most ${MAX_IMPORT_RATIO} times`,
        met: bytes < MAX_ZIP_BYTES && ratio <= MAX_IMPORT_RATIO,
      };
    });
    return [
      forComparison(
        'cold import of Middy, zod, KubeConfig and the AWS clients',
        `${baselineMs.toFixed(0)} ms`,
      ),
      ...figures,
    ];
  } finally {
    project.remove();
  }
}
