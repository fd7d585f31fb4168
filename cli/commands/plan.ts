import { descriptors } from '../../functions/descriptors.ts';
import { operators as all } from '../../functions/operators.ts';
import { functionMode } from '../../shared/config/lookup.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { hasStatus } from '../../shared/kube/request.ts';
import { sameKind } from '../../shared/kube/types.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import { Applier } from '../../shared/plan/apply.ts';
import { withCost } from '../../shared/plan/cost.ts';
import { hasChanges, Planner } from '../../shared/plan/planner.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { InputError, OutboardError } from '../../shared/util/errors.ts';
import { jsonText } from '../../shared/util/text.ts';
import { EXIT, withExamples, type Define } from '../input/command.ts';
import type { Located } from '../input/documents.ts';
import { localConfig } from '../input/local-config.ts';
import { readManifests, type GivenManifest } from '../input/manifest-files.ts';
import { namespaceOf, parseTarget, withCluster, type ClusterOptions } from '../input/targets.ts';
import { checkPin } from '../local/pin-check.ts';
import { planLines } from '../output/plan-text.ts';

interface Options extends ClusterOptions {
  filename?: string[];
  delete?: boolean;
}

export const define: Define = (command) => {
  const examples = [
    'outboard plan',
    'outboard plan coderprovisioner/ci -n coder',
    'outboard plan -f web.yaml',
    'outboard plan --delete coderprovisioner/ci -n coder',
  ];
  withCluster(withExamples(command, ...examples))
    .argument('[kind/name...]', 'one object, or all of a kind (default: the whole cluster)')
    .option(
      '-f, --filename <file>',
      'as if this file or folder were applied; - for standard input; may be repeated',
      (file, earlier: string[] | undefined) => [...(earlier ?? []), file],
    )
    .option('--delete', 'as if the named object were deleted')
    .option('-n, --namespace <name>', 'the namespace of the object, or the only one to plan')
    .addHelpText('after', '\nExit codes: 0 no changes, 3 changes, 1 cannot tell, 2 bad input.')
    .action(plan);
};

async function plan(words: string[], options: Options): Promise<void> {
  const target =
    words.length > 0
      ? parseTarget(
          words,
          all.map(({ declaration }) => declaration),
        )
      : undefined;
  if (options.delete && !target?.name) throw new InputError('--delete needs one object, as KIND/NAME');
  const manifests = options.filename && (await readManifests(options.filename));
  const local = localConfig(options);
  const { cluster, settings } = local;
  const operators = all.filter(({ declaration }) => functionMode(settings, declaration) !== 'off');
  const chosen = operators.find(({ declaration }) => declaration === target?.declaration);
  if (target && !chosen)
    throw new InputError(
      `the operator ${target.declaration.family} is off for cluster ${cluster}; set it to observe or active`,
    );

  const connection = connectTo(options);
  try {
    await checkPin(connection, local);
    const world = { connection, table: new MemoryTable(), credential: readCredential };
    const planner = new Planner({ cluster, settings, world, operators });
    if (manifests) await applyAll(planner, connection, manifests, { operators, options });
    if (chosen) await wakeTarget(planner, chosen, target?.name, options);
    else if (!manifests) await planner.wakeAll(options.namespace && namespaceOf(options));

    const result = withCost(await planner.run(), descriptors);
    console.log(options.output === 'json' ? jsonText(result) : planLines(result).join('\n'));
    const incomplete = result.steps.some(({ outcome }) => outcome?.type === 'failed');
    process.exitCode = hasChanges(result) ? EXIT.differences : incomplete ? EXIT.failure : 0;
  } finally {
    connection.close();
  }
}

async function applyAll(
  planner: Planner,
  connection: Connection,
  manifests: readonly Located<GivenManifest>[],
  { operators, options }: { operators: readonly Operator[]; options: Options },
): Promise<void> {
  const applier = new Applier(planner, connection);
  const namespace = namespaceOf(options);
  for (const { value, where } of manifests) {
    try {
      const written = value.metadata.namespace;
      if (written && options.namespace && written !== options.namespace)
        throw new InputError(`it is in namespace ${written}, not ${options.namespace}; leave out -n`);
      const { kind, ...place } = await applier.apply(value, namespace);
      // The object is planned even if the file does not change it, because the operator may still have work to do.
      for (const each of operators.filter(({ declaration }) => declaration.keyedBy === 'object'))
        if (sameKind(each.declaration.kind, kind)) planner.wake(each, place, 'the file');
    } catch (cause) {
      // An apply with an unknown field or a wrong type is answered with 500.
      const refused =
        hasStatus(cause, 400, 404, 409, 413, 422) ||
        (hasStatus(cause, 500) && /typed patch/.test(cause.message));
      if (!refused && !(cause instanceof InputError)) throw cause;
      const { name = value.metadata.generateName } = value.metadata;
      // The API server quotes a refused patch in full, which would show a Secret's data.
      const problem = (cause as Error).message.replace(/Invalid value: "(\{|map\[).*": /s, '');
      throw new InputError(`${where()}: ${value.kind} ${name}: ${problem}`);
    }
  }
}

async function wakeTarget(planner: Planner, operator: Operator, name: string | undefined, options: Options) {
  const { kind, keyedBy } = operator.declaration;
  const namespace = kind.namespaced && keyedBy === 'object' ? namespaceOf(options) : undefined;
  if (name === undefined) return planner.wakeAll(namespace, [operator]);
  if (!(await planner.kube.get(kind, name, namespace))) {
    const place = namespace
      ? ` in namespace ${namespace}; check the name and -n, or`
      : '; check the name, or';
    throw new OutboardError(`there is no ${kind.kind} ${name}${place} plan a new one with -f`);
  }
  if (options.delete) await planner.delete(kind, { namespace, name });
  else planner.wake(operator, { namespace, name }, 'request');
}
