export const SCHEMA_VERSION = 1;
export const SOURCE_PREFIX = 'outboard.cluster.';

export const sourceOf = (cluster: string): string => SOURCE_PREFIX + cluster;

/** IAM binds `source`, so it is the only field that may say which cluster an event is from. */
export const clusterOf = (event: { source: string }): string => event.source.slice(SOURCE_PREFIX.length);
