import * as z from 'zod';
import { secretReference } from './fields.ts';

export const awsSettings = z.strictObject({});

/** The fields of a cluster's section that say how the deployed functions reach it. */
export const accessFields = {
  kubeconfig: secretReference.optional(),
};
