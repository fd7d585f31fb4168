import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { Check } from '../../shared/operator/operator.ts';
import { messageOf } from '../../shared/util/errors.ts';
import type { Fleet } from './fleet.ts';

/** Service Quotas refuses a request that is not above the default. */
const DEFAULT_QUOTA = 1000;

/** With too little of Lambda's concurrency, one busy function gets the others throttled. */
export async function checkConcurrency({ deployment, config, functions }: Fleet): Promise<Check> {
  const name = 'concurrency';
  const needed = config.aws.concurrency * functions.length;
  try {
    const lambda = new LambdaClient(deployment.clientConfig);
    const { AccountLimit } = await lambda.send(new GetAccountSettingsCommand());
    const free = AccountLimit?.UnreservedConcurrentExecutions ?? AccountLimit?.ConcurrentExecutions;
    if (free === undefined) return { name: `${name} not checked (Lambda gave no limit)` };
    if (free >= needed) return { name };
    const raise =
      `aws service-quotas request-service-quota-increase --region ${deployment.names.region} ` +
      `--service-code lambda --quota-code L-B99A9384 --desired-value ${DEFAULT_QUOTA + needed}`;
    const found = `the account may run ${free} functions at once, and the stage can use ${needed}`;
    return { name, problem: `${found}; run \`${raise}\`, or lower aws.concurrency` };
  } catch (error) {
    // The first release did not need this permission, so its lack fails no check.
    if (error instanceof Error && error.name.startsWith('AccessDenied'))
      return { name: `${name} not checked (needs lambda:GetAccountSettings)` };
    return { name, problem: messageOf(error) };
  }
}
