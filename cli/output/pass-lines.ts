import colors from 'picocolors';
import type { PassMiddleware } from '../../shared/controller/pass.ts';
import { describeKey } from '../../shared/operator/key.ts';
import type { Log } from '../../shared/util/telemetry.ts';
import { printable } from '../../shared/util/text.ts';
import { describeOutcome } from './plan-text.ts';

const PAINT = { done: colors.green, wait: colors.cyan, stalled: colors.yellow, failed: colors.red };

const clock = (): string => colors.dim(new Date().toTimeString().slice(0, 8));

export const say = (line: string, paint: (text: string) => string = String): void =>
  console.log(`${clock()} ${paint(printable(line))}`);

/** Prints each pass as it ends, with what it changed. */
export const printingPasses: PassMiddleware = async (request, next) => {
  const startedAt = performance.now();
  const result = await next(request);
  const { outcome, changes, observed, gone } = result;
  const title = `${request.operator.declaration.name} ${describeKey(request.key)}`;
  const took = `${Math.round(performance.now() - startedAt)} ms`;
  say(
    `${title}: ${gone ? 'gone' : describeOutcome(outcome)} (${request.cause}, ${took})`,
    PAINT[outcome.type],
  );
  for (const change of changes) console.log(printable(`           ${observed ? 'would ' : ''}${change}`));
  return result;
};

/** A log for a person at a terminal. It leaves out the end of a pass, which has its own line. */
export function terminalLog(): Log {
  const at =
    (paint?: (text: string) => string): Log['info'] =>
    (message, fields = {}) => {
      const { requestId, cluster, ...rest } = fields;
      if (message !== 'pass ended')
        say(Object.keys(rest).length > 0 ? `${message} ${JSON.stringify(rest)}` : message, paint);
    };
  return { debug: () => {}, info: at(colors.dim), warn: at(colors.yellow), error: at(colors.red) };
}
