import type { ClusterSettings, Config } from '../../../config/schema.ts';
import type { DeclaredRule } from '../../../operator/declaration.ts';
import type { Monitoring } from '../../../operator/descriptor.ts';
import { OutboardError } from '../../../util/errors.ts';

/** What packaging bakes into the bundles. */
export interface Packaged {
  /** `outboard.yaml` without its clusters, which a deployed function reads from the published settings. */
  config: Config;
  /** What an empty section of a cluster stands for in this release. */
  clusterDefaults: ClusterSettings;
  /** What each function needs in a cluster, by its name. */
  rules: Record<string, DeclaredRule[]>;
  /** The essential metrics that each function's operator adds, by the function's name. */
  metrics: Record<string, Monitoring['metrics']>;
  /** Bundled for `serverless invoke local`. */
  local: boolean;
}

declare const OUTBOARD_PACKAGED: Packaged | undefined;

export function readPackaged(): Packaged {
  if (typeof OUTBOARD_PACKAGED === 'undefined') {
    throw new OutboardError(
      'this handler was not bundled by `serverless`; use `outboard run` outside Lambda',
    );
  }
  return OUTBOARD_PACKAGED;
}
