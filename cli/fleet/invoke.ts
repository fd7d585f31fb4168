import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import pLimit from 'p-limit';
import type * as z from 'zod';
import type { Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { stageFlags } from '../../shared/platform/aws/stage/safety.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { parseJson } from '../../shared/util/json.ts';

/** A new account may run only ten functions at once, and the fleet needs some of them. */
const AT_ONCE = 4;
const TIMEOUT_MS = 70_000;

export type Invoke = <Reply>(name: string, request: unknown, replySchema: z.ZodType<Reply>) => Promise<Reply>;

/** Invokes a stage's functions directly, a few at a time. */
export function invokerOf(deployment: Deployment): Invoke {
  const { clientConfig, names } = deployment;
  const requestHandler = { ...clientConfig.requestHandler, requestTimeout: TIMEOUT_MS };
  const lambda = new LambdaClient({ ...clientConfig, requestHandler });
  const limit = pLimit(AT_ONCE);
  return async (name, request, replySchema) => {
    const command = new InvokeCommand({
      FunctionName: names.function(name),
      Payload: JSON.stringify(request),
    });
    const { Payload } = await limit(() => lambda.send(command)).catch(deployment.explain(`invoke ${name}`));
    const text = Payload?.transformToString() ?? '';
    const reply = replySchema.safeParse(parseJson(text));
    if (reply.success) return reply.data;
    const fix = `npx serverless logs -f ${name} ${stageFlags(deployment)}`;
    throw new OutboardError(`the function answered ${text.slice(0, 200)}; see \`${fix}\``);
  };
}
