import * as z from 'zod';

export const kubeBindSettings = z.strictObject({});
