import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { provisionerOperator } from '../../../functions/coder/provisioner/reconciler.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import { runPass } from '../../../shared/controller/pass.ts';
import { recordingText } from '../../../shared/recording/format.ts';
import { recordPass } from '../../../shared/recording/recorder.ts';
import { runCli } from '../../support/cli.ts';
import { provisionerCase } from '../../support/operators/provisioner.ts';
import { startWorld } from '../../support/world.ts';
import { median } from '../figure.ts';

const RUNS = 7;

/**
 * The built CLI from start to exit, on a new CoderProvisioner, which is the longest plan and pass of that kind:
 * a key, five children and a status. The median of seven runs, against the sandbox on this machine.
 */
export default async function () {
  const world = await startWorld({ operators: [provisionerOperator], crds: [planeCrd], scheduler: false });
  try {
    const { namespace, read } = await provisionerCase(world);
    const planMs = await timed(3, [
      'plan',
      'coderprovisioner/ci',
      '-n',
      namespace,
      '--kubeconfig',
      world.kubeconfig,
    ]);

    const { recording } = await recordPass(world.request(provisionerOperator, await read()), runPass);
    const file = join(world.sandbox.folder, 'pass.json');
    writeFileSync(file, recordingText(recording));
    const replayMs = await timed(0, ['replay', file]);

    return [
      { name: 'plan for one object', value: `${planMs} ms`, target: 'within 1 s', met: planMs <= 1000 },
      {
        name: `replay of ${recording.calls.length} calls`,
        value: `${replayMs} ms`,
        target: 'within 0.5 s',
        met: replayMs <= 500,
      },
    ];
  } finally {
    await world.stop();
  }
}

async function timed(expectedCode, args) {
  const times = [];
  while (times.length < RUNS) {
    const startedAt = performance.now();
    const { code, stderr } = await runCli(args);
    if (code !== expectedCode) throw new Error(`outboard ${args[0]} exited with ${code}: ${stderr}`);
    times.push(performance.now() - startedAt);
  }
  return Math.round(median(times));
}
