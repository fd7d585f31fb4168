import * as z from 'zod';
import { OWN } from './allow-lists.ts';

const namespacePatterns = z
  .array(
    z
      .string()
      .regex(/^([a-z0-9*-]|\{namespace\})+$/, `must be a namespace's name, in which * and ${OWN} may appear`),
  )
  .default([]);

/** Both lists are of namespaces besides the object's own, which is always allowed. */
export const coderSettings = z.strictObject({
  /** Where a control plane may be given rights to run workspaces. */
  workspaceNamespaces: namespacePatterns,
  /** Whose Services may be reached, as a database or as a proxy's Coder. */
  serviceNamespaces: namespacePatterns,
});
