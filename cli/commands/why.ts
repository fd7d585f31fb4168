import { declarations } from '../../functions/declarations.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText } from '../../shared/util/text.ts';
import { EXIT, withExamples, type Define } from '../input/command.ts';
import { withStage } from '../input/stage.ts';
import {
  namespaceOf,
  parseCapacityTarget,
  parseTarget,
  withCluster,
  type ClusterOptions,
} from '../input/targets.ts';
import { historyLines } from '../output/object-history.ts';
import type { SourceOptions } from '../sources/choose.ts';
import { explainNode, explainPod } from '../sources/explain-capacity.ts';
import { explainObject, lookAt } from '../sources/explain.ts';
import { openWitnesses, type Witnesses } from '../sources/witnesses.ts';

type Options = ClusterOptions & SourceOptions;

export const define: Define = (command) => {
  const examples = [
    'outboard why pod/web-6c9f -n shop',
    'outboard why node/default-x7k2p --stage prod --cluster eu',
    'outboard why coderprovisioner/ci -n coder',
    'outboard why hetzner-autoscaler --stage prod --cluster eu',
  ];
  withStage(withCluster(withExamples(command, ...examples)))
    .argument('<kind/name...>', 'a pod, a node, an object, or the function of a loop over the whole cluster')
    .option('-n, --namespace <name>', "the object's namespace")
    .action(why);
};

async function why(words: string[], options: Options): Promise<void> {
  const target = parseCapacityTarget(words) ?? parseTarget(words, declarations);
  if ('declaration' in target && target.declaration.keyedBy === 'object' && target.name === undefined)
    throw new InputError(`name one ${target.declaration.kind.kind}, as in ${words[0]}/NAME`);
  const witnesses = await openWitnesses(options, { prefersStage: 'about' in target });
  try {
    const { view, lines } = await ('declaration' in target
      ? whyObject(witnesses, target, options)
      : target.about === 'node'
        ? explainNode(witnesses, target.name)
        : explainPod(witnesses, { namespace: namespaceOf(options, witnesses), name: target.name }));
    console.log(options.output === 'json' ? jsonText(view) : lines.join('\n'));
  } finally {
    witnesses.close();
  }
}

async function whyObject(
  witnesses: Witnesses,
  { declaration, name }: { declaration: Declaration; name?: string },
  options: Options,
) {
  const { cluster, present, past, driver } = witnesses;
  const namespace =
    name !== undefined && declaration.kind.namespaced ? namespaceOf(options, witnesses) : undefined;
  const key = { cluster, namespace, name };
  const sighting = present instanceof Error ? { problem: present } : await lookAt(present, declaration, key);
  const view = await explainObject(past, declaration, key, sighting);
  if (driver && driver.type !== 'run' && view.source?.type !== 'stage')
    view.notes.push(`The cluster is driven by ${describeDriver(driver)}; pass --stage for its history.`);
  if (sighting.problem) process.exitCode = EXIT.failure;
  return { view, lines: historyLines(view, Date.now()) };
}
