import * as z from 'zod';
import { duration } from './fields.ts';

const leaseName = z
  .string()
  .regex(/^([a-z0-9-]+\/)?[a-z0-9][a-z0-9.-]*$/, "must be a Lease's name, or namespace/name");

/** The fields of a cluster's section that guard against driving the wrong cluster, or driving it twice. */
export const safetyFields = {
  /** The UID of its `kube-system` namespace. Without it, the first one seen is pinned. */
  clusterUid: z
    .guid('must be the UID of the kube-system namespace, as `outboard cluster add` writes it')
    .toLowerCase()
    .optional(),
  /** By operator: the leader Leases of the operator that it replaces. A list replaces the default. */
  upstreamLeases: z.record(z.string(), z.array(leaseName)).optional(),
  /** How long an object may be not Ready before `status` names it and the alarm goes off. The default is 15m. */
  notReadyAfter: duration.optional(),
  /** Stops voluntary disruption of nodes. `outboard pause` can set it too, with no deploy. */
  disruptionPaused: z.boolean().optional(),
};
