export { HOUR, MINUTE, SECOND } from './shared/duration.ts';
export { sendHttp, succeeded, type Reply } from './shared/http.ts';
export * as kinds from './shared/kube/kinds.ts';
export {
  clusterKind,
  namespacedKind,
  type Kind,
  type KubeObject,
  type Manifest,
} from './shared/kube/types.ts';
export { combine, done, failed, stalled, wait, type Outcome } from './shared/queue/outcome.ts';
export type { Context } from './shared/runtime/context.ts';
export { declareClusterLoop, declareKind, watch, type Declaration } from './shared/runtime/declaration.ts';
export * as fields from './shared/runtime/fields.ts';
export {
  defineClusterOperator,
  defineOperator,
  type LoosePassOf,
  type Operator,
  type PassOf,
  type ResourceOf,
} from './shared/runtime/operator.ts';
export type { Operation } from './shared/runtime/seam.ts';
export { attempt, Stop, together } from './shared/runtime/stop.ts';
export { Secret, type Text } from './shared/secret.ts';
