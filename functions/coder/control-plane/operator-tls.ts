import { outcomeOf, done, type Outcome, type PassOf } from '../../../shared/index.ts';
import { CA_BUNDLE_UNAVAILABLE, routeToPlane } from '../api/plane-client.ts';
import type { CoderRoute } from '../api/route.ts';
import type { controlPlane } from './declaration.ts';

type Pass = PassOf<typeof controlPlane>;

export const OPERATOR_TLS_READY = 'OperatorTLSReady';

/** There is no route while the CA bundle cannot be read, so Coder is not called. */
export async function openRoute(pass: Pass): Promise<{ route?: CoderRoute; outcome: Outcome }> {
  try {
    return { route: await routeToPlane(pass, pass.object), outcome: done };
  } catch (error) {
    const outcome = outcomeOf(error, CA_BUNDLE_UNAVAILABLE);
    if (outcome.type !== 'stalled') throw error;
    pass.status.condition(OPERATOR_TLS_READY, false, outcome.reason, outcome.message);
    return { outcome };
  }
}

/** Call it after the pass's calls to Coder. If none got as far as the certificate, the last result stays. */
export function reportCertificate({ object, status }: Pass, { certificate }: CoderRoute): void {
  if (!object.spec.tls?.operatorAccess) return status.drop(OPERATOR_TLS_READY);
  if (certificate?.problem)
    return status.condition(OPERATOR_TLS_READY, false, 'CertificateNotVerified', certificate.problem);
  if (certificate) return status.condition(OPERATOR_TLS_READY, true, 'Verified');

  const last = status.find(OPERATOR_TLS_READY);
  const current =
    last?.observedGeneration === object.metadata.generation && last?.reason !== CA_BUNDLE_UNAVAILABLE;
  if (!current) status.condition(OPERATOR_TLS_READY, 'Unknown', 'Pending', 'Coder has not been called yet');
}
