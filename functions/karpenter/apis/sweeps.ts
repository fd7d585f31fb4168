import { MINUTE } from '../../../shared/index.ts';

/** This sweep finds idle nodes. It also buys the first node of a cluster that has none, and so no forwarder. */
export const AUTOSCALER_SWEEP = { name: 'autoscaler', everyMs: MINUTE };
