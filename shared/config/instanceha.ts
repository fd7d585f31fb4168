import * as z from 'zod';

export const instanceHaSettings = z.strictObject({});
