import type { Text } from '../../../shared/index.ts';
import type { PodPort } from '../common/tunnel.ts';
import type { DatabaseUrl } from './url.ts';

/** All that it takes to connect. It has passed the installer's limits. */
export interface Database extends Omit<DatabaseUrl, 'files'> {
  /** What to dial. A certificate is checked against the URL's host whichever it is. */
  at: { pod: PodPort } | { host: string; port: number };
  /** PEM: the only authorities to trust, those to trust beside the system's, and a client certificate. */
  tls: { roots?: Text; extraRoots: Text[]; cert?: Text; key?: Text };
}
