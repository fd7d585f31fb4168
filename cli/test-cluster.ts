import { AssertionError } from 'node:assert';
import { crdsOf } from '../infra/crds.ts';
import { clusterRolesOf } from '../infra/rbac.ts';
import type { Admin } from '../sandbox/admin.ts';
import type { Rig } from '../sandbox/converge.ts';
import { Sandbox, type SandboxOptions } from '../sandbox/sandbox.ts';
import type { Stage } from '../sandbox/scenario.ts';
import { clusterSettingsSchema } from '../shared/config/schema.ts';
import { SECOND } from '../shared/duration.ts';
import { OutboardError } from '../shared/errors.ts';
import { parseJson } from '../shared/json.ts';
import type { Connection } from '../shared/kube/connection.ts';
import { clusterRoleBindings, clusterRoles, serviceAccounts } from '../shared/kube/kinds.ts';
import { MemoryTable } from '../shared/local/table.ts';
import { planKeys, type Plan } from '../shared/plan/planner.ts';
import type { Key } from '../shared/queue/message.ts';
import type { PassResult } from '../shared/queue/work.ts';
import { readRecording, recordingText, type Recording } from '../shared/recording/format.ts';
import { recordPass } from '../shared/recording/recorder.ts';
import { replay } from '../shared/recording/replay.ts';
import { readTextFile } from '../shared/files.ts';
import type { Declaration } from '../shared/runtime/declaration.ts';
import type { Operator } from '../shared/runtime/operator.ts';
import { runPass, type PassRequest } from '../shared/runtime/pass.ts';
import { noMetrics, silentLog } from '../shared/telemetry.ts';
import { connectTo } from './command.ts';

type Place = Omit<Key, 'cluster'>;
type Surroundings = Pick<Stage, 'settings' | 'credentials'>;

/** Returns the path of a kubeconfig with exactly the rights that `outboard rbac` prints for these. */
export async function grantRights(sandbox: Sandbox, declarations: readonly Declaration[]): Promise<string> {
  const account = { name: 'outboard', namespace: 'kube-system' };
  await sandbox.admin.apply(serviceAccounts, { metadata: account });
  for (const { metadata } of await sandbox.admin.applyAll(clusterRolesOf(declarations))) {
    await sandbox.admin.apply(clusterRoleBindings, {
      metadata: { name: metadata.name },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: clusterRoles.kind, name: metadata.name },
      subjects: [{ kind: serviceAccounts.kind, ...account }],
    });
  }
  return sandbox.kubeconfigFor(account.name, account.namespace);
}

/** A sandbox with these operators' CRDs, in which their passes hold only the rights that they declare. */
export async function startTestCluster(
  operators: readonly Operator[],
  options: SandboxOptions & Surroundings = {},
): Promise<TestCluster> {
  const declarations = operators.map(({ declaration }) => declaration);
  const sandbox = await Sandbox.start({
    ...options,
    crds: [...crdsOf(declarations), ...(options.crds ?? [])],
  });
  try {
    return new TestCluster(sandbox, await grantRights(sandbox, declarations), operators, options);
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
  readonly #operators: readonly Operator[];
  readonly #surroundings: Surroundings;
  readonly #connection: Connection;
  readonly #table = new MemoryTable();

  constructor(
    sandbox: Sandbox,
    kubeconfig: string,
    operators: readonly Operator[],
    surroundings: Surroundings,
  ) {
    this.sandbox = sandbox;
    this.admin = sandbox.admin;
    this.kubeconfig = kubeconfig;
    this.#operators = operators;
    this.#surroundings = surroundings;
    this.#connection = connectTo({ kubeconfig });
    sandbox.onStop(() => this.#connection.close());
  }

  /** One pass, with no queue and no forwarder. */
  pass(operator: Operator, place: Place): Promise<PassResult & { recording: Recording }> {
    return recordPass(this.#request(operator, place), runPass);
  }

  plan(operator: Operator, place: Place): Promise<Plan> {
    const { key, settings, world } = this.#request(operator, place);
    return planKeys({ cluster: key.cluster, settings, world, operators: this.#operators }, [
      { operator, key },
    ]);
  }

  /** What `stopAtEveryCall` and `Drive` take. */
  rig(operator: Operator, stage: Stage): Rig {
    const surroundings = { ...this.#surroundings, ...stage };
    return {
      admin: this.admin,
      stage,
      operator,
      request: (each, place) => this.#request(each, place, surroundings),
    };
  }

  stop(): Promise<void> {
    return this.sandbox.stop();
  }

  #request(
    operator: Operator,
    { namespace, name }: Place,
    { settings, credentials } = this.#surroundings,
  ): PassRequest {
    return {
      operator,
      key: { cluster: 'test', namespace, name },
      cause: 'test',
      settings: clusterSettingsSchema.parse(settings ?? {}),
      world: {
        connection: this.#connection,
        table: this.#table,
        async credential(reference) {
          const value = 'env' in reference ? credentials?.[reference.env] : undefined;
          if (value === undefined)
            throw new OutboardError(`\`credentials\` has nothing for ${JSON.stringify(reference)}`);
          return value;
        },
      },
      taps: [],
      timeLimitMs: operator.declaration.timeoutSeconds * SECOND,
      now: Date.now,
      random: Math.random,
      log: silentLog,
      metrics: noMetrics,
    };
  }
}

/** Fails, with a diff in vitest, unless the operator makes the calls of this recording or recording file. */
export async function expectReplay(operator: Operator, recording: Recording | string): Promise<void> {
  const isFile = typeof recording === 'string';
  const value = parseJson(isFile ? readTextFile(recording) : recordingText(recording));
  const { difference } = await replay(
    readRecording(value, () => (isFile ? recording : 'the recording')),
    [operator],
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
