import type { Condition } from './schema.ts';

const made = (kind: string) => [`${kind} not created`, `${kind} created`, `${kind} error occurred`] as const;
const staged = (what: string) =>
  [`${what} not started`, `${what} completed`, `${what} error occurred`] as const;

/** The messages for Unknown and True, and the prefix of an error message. Alerts match on them, typo included. */
const WORDING = {
  CreateServiceReady: staged('Create service'),
  DeploymentReady: staged('Deployment'),
  InputReady: ['Input data not checked', 'Input data complete', 'Input data error occurred'],
  NetworkAttachmentsReady: staged('NetworkAttachments'),
  RoleBindingReady: made('RoleBinding'),
  RoleReady: made('Role'),
  ServiceAccountReady: made('ServiceAccount'),
  TLSInputReady: ['Input data not checked', 'Input data complete', 'TLSInput error occured in TLS sources'],
  TopologyReady: staged('Topology config create'),
} as const;
export type ConditionType = keyof typeof WORDING;

/** Worst first. */
const SEVERITIES = ['Error', 'Warning', 'Info'] as const;

export interface Problem {
  severity: (typeof SEVERITIES)[number];
  message: string;
  /** The default is `Requested` for the severity Info, and otherwise `Error`. */
  reason?: string;
}

/** What one pass found. A type that is absent was not reached. */
export type Findings = Partial<Record<ConditionType, true | Problem>>;

type Untimed = Omit<Condition, 'lastTransitionTime'>;

export const errorMessage = (type: ConditionType, cause: string): string => `${WORDING[type][2]} ${cause}`;

function untimed(type: string, finding: true | Problem | undefined, wording: readonly string[]): Untimed {
  if (!finding) return { type, status: 'Unknown', reason: 'Init', message: wording[0] };
  if (finding === true) return { type, status: 'True', reason: 'Ready', message: wording[1] };
  return { type, status: 'False', reason: finding.severity === 'Info' ? 'Requested' : 'Error', ...finding };
}

const CHILD_CONDITIONS: Record<string, ConditionType> = {
  Deployment: 'DeploymentReady',
  Service: 'CreateServiceReady',
  ServiceAccount: 'ServiceAccountReady',
  Role: 'RoleReady',
  RoleBinding: 'RoleBindingReady',
};

/** The condition that reports a stall of the runtime's. The message of one about a child starts with its kind. */
export function conditionFor({
  reason,
  message,
}: {
  reason: string;
  message: string;
}): ConditionType | undefined {
  if (!['UnknownField', 'ChildEdited', 'ReplicaFailure', 'RepeatedEffect'].includes(reason)) return undefined;
  return CHILD_CONDITIONS[message.slice(0, message.indexOf(' '))] ?? 'InputReady';
}

/** The way back from `buildConditions`. */
export function findingsIn(conditions: readonly Condition[]): Findings {
  const known = conditions.filter(({ type, status }) => type in WORDING && status !== 'Unknown');
  return Object.fromEntries(
    known.map(({ type, status, severity, message, reason }) => [
      type,
      status === 'True' || { severity, message, reason },
    ]),
  );
}

/** The whole list: `Ready`, then the rest by type. A condition that says the same as before keeps its time. */
export function buildConditions(
  findings: Findings,
  { hasTopology, before, now }: { hasTopology: boolean; before: readonly Condition[]; now: string },
): Condition[] {
  const timed = (next: Untimed): Condition => {
    const same = before.find((each) =>
      (['type', 'status', 'reason', 'severity', 'message'] as const).every(
        (field) => (each[field] || '') === (next[field] ?? ''),
      ),
    );
    return { ...next, lastTransitionTime: same?.lastTransitionTime ?? now };
  };
  const rest = (Object.keys(WORDING) as ConditionType[])
    .filter((type) => type !== 'TopologyReady' || hasTopology || typeof findings[type] === 'object')
    .map((type) => timed(untimed(type, findings[type], WORDING[type])));

  const latestFirst = rest.toSorted(
    (a, b) => Date.parse(b.lastTransitionTime) - Date.parse(a.lastTransitionTime),
  );
  const [worst] = SEVERITIES.flatMap((severity) => latestFirst.filter((each) => each.severity === severity));
  const complete = rest.every(({ status }) => status === 'True') || undefined;
  const ready = worst
    ? { ...worst, type: 'Ready' }
    : untimed('Ready', complete, ['Setup started', 'Setup complete']);
  return [timed(ready), ...rest];
}
