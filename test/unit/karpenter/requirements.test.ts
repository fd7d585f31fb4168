import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { protectedUntilMs, requestsOf, tolerates } from '../../../functions/karpenter/apis/pods.ts';
import {
  allows,
  conflictOf,
  expressionsOf,
  isSatisfiable,
  someValue,
  unmetBy,
} from '../../../functions/karpenter/apis/requirements.ts';
import { matcherOf } from '../../../shared/kube/label-selectors.ts';
import { formatResources, parseQuantity, parseResources } from '../../../shared/kube/quantity.ts';
import { CLOUD, is, VOLUME_ZONE, ZONE } from '../../support/operators/planning.ts';

const requirementsOf = (expressions) => CLOUD.labels.requirementsOf(expressions);
const WELL_KNOWN = CLOUD.labels.wellKnown;
const values = fc.subarray(['a', 'b', '1', '2', '3', '5']);
const setExpression = fc.record({
  key: fc.constant('k'),
  operator: fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist'),
  values,
});
const expression = fc.oneof(
  setExpression,
  fc
    .tuple(fc.constantFrom('Gt', 'Lt', 'Gte', 'Lte'), fc.nat(6))
    .map(([operator, bound]) => is('k', operator, String(bound))),
);
const expressions = fc.array(expression, { minLength: 1, maxLength: 4 });
/** Wide enough to hold a witness for anything satisfiable above. */
const UNIVERSE = [undefined, 'a', 'b', 'c', ...Array.from({ length: 11 }, (_, index) => String(index - 2))];

/** One expression, read directly from its definition. */
function meets({ operator, values }, value) {
  const [number, bound] = [Number(value), Number(values[0])];
  return {
    In: values.includes(value),
    NotIn: !values.includes(value),
    Exists: value !== undefined,
    DoesNotExist: value === undefined,
    Gt: number > bound,
    Lt: number < bound,
    Gte: number >= bound,
    Lte: number <= bound,
  }[operator];
}
const meetingAll = (all) => UNIVERSE.filter((value) => all.every((each) => meets(each, value)));
const allowedBy = (requirements) => UNIVERSE.filter((value) => allows(requirements.get('k'), value));

describe('requirements', () => {
  it('allow exactly what every expression allows, in any order', () => {
    fc.assert(
      fc.property(expressions, (all) => {
        expect(allowedBy(requirementsOf(all))).toEqual(meetingAll(all));
        expect(expressionsOf(requirementsOf(all.toReversed()))).toEqual(expressionsOf(requirementsOf(all)));
      }),
    );
  });

  it('are compatible just when some node meets both sides', () => {
    fc.assert(
      fc.property(expressions, expressions, (a, b) => {
        expect(conflictOf(requirementsOf(a), requirementsOf(b)) === undefined).toBe(
          meetingAll([...a, ...b]).length > 0,
        );
      }),
    );
  });

  it('mean the same after being written out, and name a value that they allow', () => {
    fc.assert(
      fc.property(expressions, (all) => {
        const requirements = requirementsOf(all);
        expect(allowedBy(requirementsOf(expressionsOf(requirements)))).toEqual(meetingAll(all));
        const value = someValue(requirements.get('k'));
        expect(all.every((each) => meets(each, value))).toBe(isSatisfiable(requirements.get('k')));
      }),
    );
  });

  it('leave well-known labels open before a launch, and no others', () => {
    const wanted = (key) => requirementsOf([is(key, 'In', 'x')]);
    expect(conflictOf(new Map(), wanted(ZONE), WELL_KNOWN)).toBeUndefined();
    expect(conflictOf(new Map(), wanted('team'), WELL_KNOWN)).toBe('team');
    expect(conflictOf(new Map(), wanted(ZONE))).toBe(ZONE);
  });

  it("read old label names, and the volume driver's, as current ones", () => {
    const wanted = requirementsOf([
      is(VOLUME_ZONE, 'In', 'fsn1'),
      is('beta.kubernetes.io/arch', 'In', 'arm64'),
    ]);
    expect(unmetBy({ [ZONE]: 'fsn1', 'kubernetes.io/arch': 'arm64' }, wanted)).toBeUndefined();
  });
});

describe('label selectors', () => {
  it('match what each of their expressions allows', () => {
    fc.assert(
      fc.property(fc.array(setExpression, { maxLength: 3 }), (matchExpressions) => {
        const matches = matcherOf({ matchExpressions });
        expect(UNIVERSE.filter((k) => matches(k ? { k } : {}))).toEqual(meetingAll(matchExpressions));
      }),
    );
  });

  it('match nothing when absent, and are not fooled by the names of built-in properties', () => {
    expect(matcherOf(undefined)({})).toBe(false);
    expect(matcherOf({ matchExpressions: [is('constructor', 'Exists')] })({})).toBe(false);
  });
});

describe('quantities', () => {
  it.each([
    ['1.1', 3, 1100],
    ['100m', 3, 100],
    ['100m', 0, 1],
    ['.5Gi', 0, 2 ** 29],
    ['129e6', 0, 129_000_000],
    ['1E', 0, 1e18],
    ['-1500m', 0, -2],
    ['1e-999999999', 0, 1],
    ['1 Gi', 0, undefined],
    ['1gb', 0, undefined],
    ['', 0, undefined],
  ])('reads %j at scale %d as %d', (text, scale, amount) => expect(parseQuantity(text, scale)).toBe(amount));

  it('read back as they were written', () => {
    const amount = fc
      .tuple(fc.nat(5000), fc.constantFrom(1, 1000, 1024, 2 ** 20, 2 ** 30))
      .map(([a, b]) => a * b);
    fc.assert(
      fc.property(fc.record({ cpu: amount, memory: amount, pods: amount }), (resources) => {
        expect(parseResources(formatResources(resources))).toEqual(resources);
      }),
    );
  });

  it('are the same in cores and in millicores', () => {
    fc.assert(fc.property(fc.nat(1e6), (milli) => parseQuantity((milli / 1000).toFixed(3), 3) === milli));
  });
});

describe('a pod', () => {
  const asking = (cpu, rest) => ({ resources: { requests: { cpu } }, ...rest });
  const sidecar = (cpu) => asking(cpu, { restartPolicy: 'Always' });

  it.each([
    [
      'its containers and sidecars',
      { containers: [asking(1), asking(2)], initContainers: [sidecar(1), asking(2)] },
      4000,
    ],
    [
      'an init container and the sidecars before it',
      { containers: [asking(1)], initContainers: [sidecar(1), asking(5), sidecar(2)] },
      6000,
    ],
    [
      'its own request, plus overhead',
      { containers: [asking(1)], ...asking(3), overhead: { cpu: '250m' } },
      3250,
    ],
    ['a limit that has no request', { containers: [{ resources: { limits: { cpu: 2 } } }] }, 2000],
  ])('requests %s', (_, spec, cpu) => expect(requestsOf(spec)).toEqual({ cpu, pods: 1 }));

  it.each([
    [{ operator: 'Exists' }, true],
    [{ key: 'a', value: 'b' }, true],
    [{ key: 'a' }, false],
    [{ key: 'a', operator: 'Exists', effect: 'NoExecute' }, false],
  ])('with %j tolerates a=b:NoSchedule: %s', (toleration, expected) => {
    expect(tolerates([toleration], { key: 'a', value: 'b', effect: 'NoSchedule' })).toBe(expected);
  });

  it.each([
    ['true', Infinity],
    ['30m', 1_800_000],
    ['-5m', 0],
    ['yes', 0],
  ])('with do-not-disrupt %s is protected until %d', (value, until) => {
    const pod = {
      metadata: { annotations: { 'karpenter.sh/do-not-disrupt': value } },
      status: { startTime: '1970-01-01T00:00:00Z' },
    };
    expect(protectedUntilMs(pod)).toBe(until);
  });
});
