import { readFileSync } from 'node:fs';
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { ACCOUNT } from './template.ts';

/** A role or user of a resolved template, as a caller. */
export const callerOf = ({ arn, properties }) => ({
  principal: arn,
  policies: properties.Policies.map(({ PolicyDocument }) => PolicyDocument),
});

/** A person or a pipeline that holds the policies of these files in `examples/`. */
export const holderOf = (...files) => ({
  principal: `arn:aws:iam::${ACCOUNT}:role/platform-engineer`,
  policies: files.map((file) => JSON.parse(readFileSync(`examples/${file}`, 'utf8'))),
});

/** IAM's verdict, from an offline evaluator. A policy or a request that IAM would not understand throws. */
export async function isAllowed(
  { principal, policies = [] },
  { action, resource, context = {}, resourcePolicy },
) {
  const verdict = await runSimulation(
    {
      request: { principal, action, resource: { resource, accountId: ACCOUNT }, contextVariables: context },
      identityPolicies: policies.map((policy, index) => ({ name: `policy-${index}`, policy })),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
      resourcePolicy,
    },
    {},
  );
  if (verdict.resultType === 'error')
    throw new Error(`${action} on ${resource}: ${JSON.stringify(verdict.errors)}`);
  return verdict.overallResult === 'Allowed';
}

/** The requests that get this verdict, each as `ACTION on RESOURCE`. */
async function withVerdict(verdict, caller, requests) {
  const found = new Set();
  for (const request of new Map(requests.map((each) => [JSON.stringify(each), each])).values()) {
    if ((await isAllowed(caller, request)) === verdict) found.add(`${request.action} on ${request.resource}`);
  }
  return [...found];
}

export const denied = (caller, requests) => withVerdict(false, caller, requests);
export const allowed = (caller, requests) => withVerdict(true, caller, requests);
