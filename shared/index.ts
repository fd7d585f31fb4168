// The public API. The built-in operators use it as anyone else's do, and every name in it is promised.

// Declaring an operator
export { isAllowedHost, isAllowedNamespace } from './config/allow-lists.ts';
export { secretReference, type SecretReference } from './config/fields.ts';
export type { ClusterSettings, OperatorSettings } from './config/schema.ts';
export {
  declareController,
  defineController,
  type ControllerDeclaration,
  type ControllerPass,
} from './operator/controller.ts';
export {
  declareClusterLoop,
  declareKind,
  isPrivate,
  PAUSED,
  PRIVATE,
  watch,
  withParsedSpec,
  type ClusterDeclaration,
  type Column,
  type Declaration,
  type IamStatement,
  type KindDeclaration,
  type PolicyRule,
  type Resource,
} from './operator/declaration.ts';
export {
  describeOperator,
  type ExternalResources,
  type OperatorDescriptor,
  type SettingsProblem,
  type Teardown,
} from './operator/descriptor.ts';
export * as fields from './operator/fields.ts';
export {
  defineClusterOperator,
  defineOperator,
  type CapacityReporter,
  type Check,
  type LoosePassOf,
  type Operator,
  type Pass,
  type PassOf,
  type ResourceOf,
} from './operator/operator.ts';

// A pass and its outcome
export type { Capacity, CapacityQuestion, NodeReport, PodReport, Usage } from './operator/capacity.ts';
export type { Context } from './operator/context.ts';
export { APPLIED } from './operator/children.ts';
export { createOrRead, ensure } from './operator/ensure.ts';
export { emitEvent, type EventContent } from './operator/events.ts';
export { combine, done, failed, stalled, wait, type Outcome, type Unfinished } from './operator/outcome.ts';
export { conditionOf, conditionsOf, isTrue, StatusDraft } from './operator/status.ts';
export { attempt, outcomeOf, Stop } from './operator/stop.ts';

// Calls to outside systems
export { AwsError, ignoreAws, wrapAws } from './clients/aws.ts';
export { HttpError, wrapHttp } from './clients/http.ts';
export type { CacheEntry } from './effects/cache.ts';
export type { Kube } from './effects/kube.ts';
export { CallFailed, type Io, type Operation } from './effects/operation.ts';
export { expose } from './effects/redact.ts';
export type { Secrets } from './effects/secrets.ts';

// Kubernetes
export { ignoreNotFound, retryOnConflict } from './kube/conflict.ts';
export type { Connection } from './kube/connection.ts';
export * as kinds from './kube/kinds.ts';
export { matcherOf } from './kube/label-selectors.ts';
export {
  addResources,
  fits,
  formatAmount,
  formatResources,
  maxResources,
  parseResources,
  QUANTITY,
  subtractResources,
  sumResources,
  type Resources,
} from './kube/quantity.ts';
export {
  hasStatus,
  isAddressable,
  isKubeStatus,
  KubeError,
  objectPath,
  type KubeRequest,
} from './kube/request.ts';
export {
  clusterKind,
  controllerOf,
  controllerReference,
  controls,
  groupOf,
  namespacedKind,
  sameKind,
  type Kind,
  type KubeObject,
  type Manifest,
  type Metadata,
  type NewMetadata,
  type OwnerReference,
  type Stored,
  type Wire,
} from './kube/types.ts';

// Utilities
export { together } from './util/concurrency.ts';
export { HOUR, MINUTE, parseDuration, SECOND } from './util/duration.ts';
export { sendHttp, succeeded, type Reply } from './util/http.ts';
export { Secret, type Text } from './util/secret.ts';
