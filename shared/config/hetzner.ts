import * as z from 'zod';

export const hetznerSettings = z.strictObject({});

/** What `outboard run` takes from the environment, where the file is silent. */
export function hetznerFromEnvironment(_env: NodeJS.ProcessEnv): z.input<typeof hetznerSettings> {
  return {};
}
