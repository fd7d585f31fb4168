import { AssertionError } from 'node:assert';
import { descriptors } from '../../functions/descriptors.ts';
import { crdsOf } from '../../infra/manifests/crds.ts';
import { clusterRolesOf, featuresOf } from '../../infra/manifests/rbac.ts';
import { clusterSchemaOf } from '../../shared/config/schema.ts';
import { passRequest, runPass, type PassRequest } from '../../shared/controller/pass.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { clusterRoleBindings, clusterRoles, serviceAccounts } from '../../shared/kube/kinds.ts';
import { loadOperators, withOperators, type Addition } from '../../shared/operator/assemble.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { Key } from '../../shared/operator/key.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import { planKeys, type Plan } from '../../shared/plan/planner.ts';
import { readRecording, recordingText, type Recording } from '../../shared/recording/format.ts';
import { recordPass } from '../../shared/recording/recorder.ts';
import { replay } from '../../shared/recording/replay.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { parseJson } from '../../shared/util/json.ts';
import type { PassResult } from '../../shared/workqueue/work.ts';
import type { Admin } from '../control-plane/admin.ts';
import type { Rig } from './converge.ts';
import { Sandbox, type SandboxOptions } from './sandbox.ts';
import type { Stage } from './scenario.ts';

type Place = Omit<Key, 'cluster'>;
type OperatorInputs = Pick<Stage, 'settings' | 'credentials'>;

/** A cluster's settings with the sections of the installed operators, and of these. */
function settingsSchemaWith(given: readonly Addition[]) {
  const own = withOperators([], given).filter(({ settings }) => settings);
  return clusterSchemaOf([
    ...descriptors.filter(({ name }) => !own.some((each) => each.name === name)),
    ...own,
  ]);
}

/** Returns the path of a kubeconfig with exactly the permissions that `outboard rbac` prints for these. */
export async function grantPermissions(
  sandbox: Sandbox,
  declarations: readonly Declaration[],
  name = 'outboard',
): Promise<string> {
  const account = { name, namespace: 'kube-system' };
  await sandbox.admin.apply(serviceAccounts, { metadata: account });
  for (const { metadata } of await sandbox.admin.applyAll(
    clusterRolesOf(declarations, featuresOf(declarations)),
  )) {
    await sandbox.admin.apply(clusterRoleBindings, {
      metadata: { name: `${name}-${metadata.name}` },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: clusterRoles.kind, name: metadata.name },
      subjects: [{ kind: serviceAccounts.kind, ...account }],
    });
  }
  return sandbox.kubeconfigFor(account.name, account.namespace);
}

/** The operators' CRDs and these others, which replace any of the same name. */
export const crdsWith = (declarations: readonly Declaration[], others: SandboxOptions['crds'] = []) => [
  ...new Map([...crdsOf(declarations), ...others].map((crd) => [crd.metadata.name, crd])).values(),
];

/** A sandbox with these operators' CRDs, in which their passes hold only the permissions that they declare. */
export async function startTestCluster(
  given: readonly Addition[],
  options: SandboxOptions & OperatorInputs = {},
): Promise<TestCluster> {
  const operators = await loadOperators(withOperators([], given));
  const declarations = operators.map(({ declaration }) => declaration);
  const sandbox = await Sandbox.start({
    ...options,
    crds: crdsWith(declarations, options.crds),
  });
  try {
    const kubeconfig = await grantPermissions(sandbox, declarations);
    return new TestCluster(sandbox, kubeconfig, operators, options, given);
  } catch (error) {
    await sandbox.stop();
    throw error;
  }
}

export class TestCluster {
  readonly sandbox: Sandbox;
  /** What a person with kubectl would do. */
  readonly admin: Admin;
  /** The operators' own, for running the CLI. */
  readonly kubeconfig: string;
  readonly operators: readonly Operator[];
  /** The settings and credentials that it was started with. */
  readonly inputs: OperatorInputs;
  readonly #settingsSchema: ReturnType<typeof clusterSchemaOf>;
  readonly connection: Connection;
  readonly table = new MemoryTable();

  constructor(
    sandbox: Sandbox,
    kubeconfig: string,
    operators: readonly Operator[],
    inputs: OperatorInputs,
    given: readonly Addition[] = operators,
  ) {
    this.#settingsSchema = settingsSchemaWith(given);
    this.sandbox = sandbox;
    this.admin = sandbox.admin;
    this.kubeconfig = kubeconfig;
    this.operators = operators;
    this.inputs = inputs;
    this.connection = connectTo({ kubeconfig });
    sandbox.onStop(() => this.connection.close());
  }

  /** One pass, with no queue and no forwarder. */
  pass(operator: Operator, place: Place): Promise<PassResult & { recording: Recording }> {
    return recordPass(this.request(operator, place), runPass);
  }

  plan(operator: Operator, place: Place): Promise<Plan> {
    const { key, settings, world } = this.request(operator, place);
    return planKeys({ cluster: key.cluster, settings, world, operators: this.operators }, [
      { operator, key },
    ]);
  }

  /** What `stopAtEveryCall` and `Drive` take. */
  rig(operator: Operator, stage: Stage): Rig {
    const inputs = { ...this.inputs, ...stage };
    return {
      admin: this.admin,
      stage,
      operator,
      request: (each, place) => this.request(each, place, inputs),
    };
  }

  stop(): Promise<void> {
    return this.sandbox.stop();
  }

  /** What `runPass` takes. */
  request(
    operator: Operator,
    { namespace, name }: Place,
    { settings, credentials } = this.inputs,
  ): PassRequest {
    return passRequest({
      operator,
      key: { cluster: 'test', namespace, name },
      cause: 'test',
      settings: this.#settingsSchema.parse(settings ?? {}),
      world: {
        connection: this.connection,
        table: this.table,
        async credential(reference) {
          const value = 'env' in reference ? credentials?.[reference.env] : undefined;
          if (value === undefined)
            throw new OutboardError(`\`credentials\` has nothing for ${JSON.stringify(reference)}`);
          return value;
        },
      },
    });
  }
}

/** Fails, with a diff in vitest, unless the operator makes the calls of this recording or recording file. */
export async function expectReplay(operator: Operator, recording: Recording | string): Promise<void> {
  const isFile = typeof recording === 'string';
  const value = parseJson(isFile ? readTextFile(recording) : recordingText(recording));
  const { difference } = await replay(
    readRecording(value, () => (isFile ? recording : 'the recording')),
    [operator],
    settingsSchemaWith([operator]),
  );
  if (!difference) return;
  const { summary, recorded: expected, replayed: actual } = difference;
  throw new AssertionError({
    message: `the replay differs: ${summary}`,
    expected,
    actual,
    stackStartFn: expectReplay,
  });
}
