import { Command, CommanderError } from 'commander';
import { keepFootprintSmall } from '../forwarder/footprint.ts';
import packageJson from '../package.json' with { type: 'json' };
import type { Define } from './input/command.ts';
import { exitWith } from './output/exit.ts';

/** Each lives in `commands/<name>.ts` and is loaded only when it is called. */
const COMMANDS = {
  demo: 'try it: a local control plane, the examples and a live table',
  init: 'make a project for operators of your own',
  dev: "run a project's operators, reload them on save, and show each pass",
  import: 'turn a CRD into zod schemas and types',
  run: 'run every operator in one process, against one cluster',
  forward: "send a cluster's changes to EventBridge",
  crds: 'print the CRDs of the kinds that Outboard reconciles',
  rbac: 'print the ClusterRoles that Outboard needs',
  plan: 'show what the operators would do, and change nothing',
  replay: 'rerun a recorded pass offline, or send saved events again',
  why: 'say why a pod is pending, why a node is there, or how an object is doing',
  history: 'show what Outboard did: purchases, removals, rotations, restarts and pauses',
  ui: 'serve a read-only console for a stage or a cluster',
  publish: 'show how outboard.yaml differs from a deployment, and publish it',
  status: 'show what is not Ready, and the nodes and spend, of a stage or a cluster',
  doctor: 'check a stage or a cluster, and say how to fix what fails',
  pause: 'stop work on the fleet, a cluster, an operator or node disruption',
  resume: 'undo a pause, and catch up',
  cluster: 'add a cluster to the fleet, list them, or remove one',
};

const program = new Command('outboard')
  .description(packageJson.description)
  .version(packageJson.version)
  .addHelpText('after', '\nExample:\n  outboard demo')
  .exitOverride();

// The AWS SDK announces on every start that it will drop Node 20.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  const called = process.argv.slice(2).find((word) => word !== 'help');
  // Before its modules load, which is when the heap grows most.
  if (called === 'forward') keepFootprintSmall();
  for (const [name, summary] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (name === called) ((await import(`./commands/${name}.ts`)) as { define: Define }).define(command);
  }
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  exitWith(error);
}
