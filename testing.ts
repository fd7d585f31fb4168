export { expectReplay, startTestCluster, TestCluster } from './cli/test-cluster.ts';
export { Drive, type Rig } from './sandbox/converge.ts';
export { StandInServer, type StandInRequest, type StandInResponse } from './sandbox/http.ts';
export { Sandbox, type SandboxOptions } from './sandbox/sandbox.ts';
export type { Case, Stage } from './sandbox/scenario.ts';
export { stopAtEveryCall, type FaultReport } from './sandbox/stop-at-every-call.ts';
export type { Plan } from './shared/plan/planner.ts';
export type { Recording } from './shared/recording/format.ts';
