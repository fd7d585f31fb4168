import * as z from 'zod';

const namespacePatterns = z
  .array(
    z
      .string()
      .regex(
        /^([a-z0-9*-]|\{namespace\})+$/,
        `must be a namespace's name, in which * and {namespace} may appear`,
      ),
  )
  .default([]);

/** Both lists are of namespaces besides the object's own, which is always allowed. */
export const coderSettings = z.strictObject({
  /** Where a control plane may be given permissions to run workspaces. */
  workspaceNamespaces: namespacePatterns,
  /** Whose Services may be reached, as a database or as a proxy's Coder. */
  serviceNamespaces: namespacePatterns,
});

export type CoderSettings = z.infer<typeof coderSettings>;

declare module '../../shared/index.ts' {
  interface OperatorSettings {
    coder: CoderSettings;
  }
}
