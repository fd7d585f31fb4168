import * as z from 'zod';
import { settingsOf } from '../../../config/lookup.ts';
import type { Platform } from '../../../dispatch/platform.ts';
import { answer, questionSchema } from '../../../inspect/answer.ts';
import type { Operator } from '../../../operator/operator.ts';
import { messageOf } from '../../../util/errors.ts';
import type { InspectReply } from '../stage/inspect-format.ts';

const requestSchema = z.object({
  schemaVersion: z.literal(1),
  inspect: z.object({ cluster: z.string(), question: questionSchema }),
});

export async function answerInvocation(
  operator: Operator,
  platform: Platform,
  event: unknown,
): Promise<InspectReply> {
  const { cluster = '', question } = requestSchema.safeParse(event).data?.inspect ?? {};
  if (!question)
    return { problem: 'the function does not know this question; deploy the release that your CLI has' };
  const settings = settingsOf(platform.config, cluster);
  if (!settings) return { problem: `the stage has no cluster "${cluster}"; see \`outboard cluster list\`` };
  try {
    const world = {
      connection: platform.connect(cluster),
      table: platform.table,
      credential: platform.credential,
    };
    return {
      answered: true,
      answer: await answer({ cluster, settings, world, operator, operators: [operator] }, question),
    };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
