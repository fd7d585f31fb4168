import * as z from 'zod';

/** The fields of a cluster's section that guard against driving the wrong cluster, or driving it twice. */
export const safetyFields = {
  /** No node is removed or replaced by choice. `outboard pause` can set it too, with no deploy. */
  disruptionPaused: z.boolean().optional(),
};
