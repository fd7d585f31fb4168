import type { Secrets } from '../../effects/secrets.ts';
import { parseQuantity } from '../../kube/quantity.ts';
import { isJsonObject } from '../../util/json.ts';
import { Secret, type Text } from '../../util/secret.ts';

/** What the API server fills in below a pod template, by field name. Undefined stands for any value. */
export const SERVER_DEFAULTS = new Map<string, unknown>(
  Object.entries({
    apiVersion: 'v1',
    defaultMode: 0o644,
    divisor: '0',
    dnsPolicy: 'ClusterFirst',
    expirationSeconds: 3600,
    failureThreshold: 3,
    imagePullPolicy: undefined,
    periodSeconds: 10,
    protocol: 'TCP',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    scheme: 'HTTP',
    serviceAccount: undefined,
    successThreshold: 1,
    terminationGracePeriodSeconds: 30,
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    timeoutSeconds: 1,
    volumeMode: 'Filesystem',
  }),
);

export const isNothing = (value: unknown): boolean =>
  value === undefined ||
  value === null ||
  (Array.isArray(value) ? value.length === 0 : isJsonObject(value) && Object.values(value).every(isNothing));

type MayAdd = (name: string, value: unknown) => boolean;

const isServerDefault: MayAdd = (name, value) =>
  isNothing(value) || (SERVER_DEFAULTS.has(name) && (SERVER_DEFAULTS.get(name) ?? value) === value);

/** Whether the live value has all that is wanted. Its maps may have more, and its lists may not. */
export const contains = (secrets: Secrets, live: unknown, wanted: unknown): boolean =>
  matches({ secrets, mayAdd: () => true }, live, wanted);

/** Whether the API server would store the wanted pod template as the live one. In doubt it says no. */
export const sameTemplate = (secrets: Secrets, live: unknown, wanted: unknown): boolean =>
  matches({ secrets, mayAdd: isServerDefault }, live, wanted);

const isText = (value: unknown): value is Text => typeof value === 'string' || value instanceof Secret;

function matches(
  how: { secrets: Secrets; mayAdd: MayAdd },
  live: unknown,
  wanted: unknown,
  at = '',
): boolean {
  // Go leaves zero values out.
  if (live === undefined || live === null) return !wanted || isNothing(wanted);
  if (Array.isArray(wanted))
    return (
      Array.isArray(live) &&
      live.length === wanted.length &&
      wanted.every((item, index) => matches(how, live[index], item))
    );
  if (!isJsonObject(wanted)) {
    if (isText(live) && isText(wanted) && (live instanceof Secret || wanted instanceof Secret))
      return how.secrets.equal(live, wanted);
    return live === wanted;
  }
  if (!isJsonObject(live)) return false;
  const amount = (value: unknown): unknown =>
    at === 'limits' || at === 'requests' ? (parseQuantity(value as string, 3) ?? value) : value;
  return Object.keys({ ...live, ...wanted }).every((name) =>
    wanted[name] === undefined || wanted[name] === null
      ? how.mayAdd(name, live[name])
      : matches(how, amount(live[name]), amount(wanted[name]), name),
  );
}
