import { expect, it } from 'vitest';
import { matches } from '../../../events/pattern.ts';
import { fit, h32 } from '../../../functions/coder/common/names.ts';
import { provisioner } from '../../../functions/coder/provisioner/declaration.ts';
import { manifestsFor } from '../../../functions/coder/provisioner/manifests.ts';
import { tagsHash } from '../../../functions/coder/provisioner/wanted.ts';
import { patternOf } from '../../../shared/dispatch/watches.ts';

it.each([
  [true, { kind: 'Secret' }],
  [true, { kind: 'Secret', concerns: ['other', 'coder-provisioner'] }],
  [false, { kind: 'Secret', concerns: ['other'] }],
  [false, { kind: 'Pod' }],
])('has a rule that gives %s for %j', (expected, detail) => {
  expect(
    matches(patternOf(provisioner), { source: 'outboard.cluster.a', 'detail-type': 'ObjectChanged', detail }),
  ).toBe(expected);
});

it('has the names and hashes of the Go operator', () => {
  const long = 'build-farm-for-the-payments-platform-team-in-europe-west-zone-three';

  expect([h32('example-key'), tagsHash({}), tagsHash({ scope: 'organization' })]).toEqual([
    'b1d20dc3',
    '811c9dc5',
    'cf1b2b92',
  ]);
  expect(fit('provisioner-', long, '', 63)).toBe(
    'provisioner-build-farm-for-the-payments-platform-team--461e8919',
  );
  expect(fit('', 'b'.repeat(52), '-provisioner', 63)).toBe(`${'b'.repeat(42)}-71619745-provisioner`);
  expect(fit('provisioner-', 'b'.repeat(51), '', 63)).toBe(`provisioner-${'b'.repeat(51)}`);
});

it('has a pod template that no upgrade may change', () => {
  const inputs = { url: 'http://c', secretRef: { name: 's', key: 'k' }, keyChecksum: 'b1d20dc3' };

  expect(manifestsFor({ metadata: { name: 'ci' }, spec: {} }, inputs).deployment.spec.template).toEqual({
    metadata: {
      labels: {
        'app.kubernetes.io/name': 'coder-provisioner',
        'app.kubernetes.io/instance': 'ci',
        'app.kubernetes.io/managed-by': 'coder-k8s',
      },
      annotations: { 'checksum/provisioner-key': 'b1d20dc3' },
    },
    spec: {
      serviceAccountName: 'ci-provisioner',
      terminationGracePeriodSeconds: 600,
      containers: [
        {
          name: 'provisioner',
          image: 'ghcr.io/coder/coder:latest',
          command: ['coder'],
          args: ['provisioner', 'start'],
          env: [
            { name: 'CODER_URL', value: 'http://c' },
            { name: 'CODER_PROVISIONER_DAEMON_KEY', valueFrom: { secretKeyRef: inputs.secretRef } },
          ],
        },
      ],
    },
  });
});
