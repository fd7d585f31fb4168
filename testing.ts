export { expectReplay, startTestCluster, TestCluster } from './sandbox/testkit/test-cluster.ts';
export { checkOperator, type Life } from './sandbox/testkit/check-operator.ts';
export { Drive, type Rig } from './sandbox/testkit/converge.ts';
export { StandInServer, type StandInRequest, type StandInResponse } from './sandbox/stand-ins/http.ts';
export { Sandbox, type SandboxOptions } from './sandbox/testkit/sandbox.ts';
export type { Case, Stage } from './sandbox/testkit/scenario.ts';
export { stopAtEveryCall, type FaultReport } from './sandbox/testkit/stop-at-every-call.ts';
export type { Plan } from './shared/plan/planner.ts';
export type { Recording } from './shared/recording/format.ts';
