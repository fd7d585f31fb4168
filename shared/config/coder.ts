import * as z from 'zod';

export const coderSettings = z.strictObject({});
