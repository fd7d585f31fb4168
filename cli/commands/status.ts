import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import { troubleIn } from '../../shared/inspect/totals.ts';
import { SECOND, timestamp } from '../../shared/util/duration.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { escapeControls, jsonText, printable } from '../../shared/util/text.ts';
import { withFleetOptions } from '../fleet/fleet.ts';
import { EXIT, shutdownSignal, withExamples, type Define } from '../input/command.ts';
import { parseSpan } from '../input/spans.ts';
import { statusLines } from '../output/status-text.ts';
import {
  asksForCluster,
  openCluster,
  openStage,
  orKubeconfig,
  type SourceOptions,
} from '../sources/choose.ts';
import type { Source, StatusOptions } from '../sources/source.ts';

interface Options extends SourceOptions {
  output: string;
  check?: boolean;
  watch?: boolean;
  objects?: boolean;
  notReadyAfter?: string;
}

const WATCH_EVERY_MS = 5 * SECOND;

export const define: Define = (command) => {
  const examples = [
    'outboard status --stage prod --region eu-central-1',
    'outboard status --context staging --check',
  ];
  orKubeconfig(withFleetOptions(withExamples(command, ...examples)))
    .option(
      '--not-ready-after <span>',
      "name objects that are not Ready for this long (default: the settings', or 15m)",
    )
    .option('--objects', 'list the objects of every cluster, also in a fleet of more than 50')
    .option('--check', 'exit 1 for an object that is named as not Ready, a silent cluster or a dead letter')
    .addOption(new Option('-w, --watch', 'read again every 5 s, until Ctrl-C').conflicts('check'))
    .action(status);
};

async function status(options: Options): Promise<void> {
  const { objects, notReadyAfter, output } = options;
  const asked = {
    objects,
    notReadyAfterMs: notReadyAfter === undefined ? undefined : parseSpan('--not-ready-after', notReadyAfter),
  };
  const source = await (asksForCluster(options) ? openCluster(options) : openStage(options));
  try {
    if (options.watch) return await watch(source, asked, output);
    const found = await source.status(asked);
    console.log(output === 'json' ? jsonText(found) : statusLines(found).join('\n'));
    if (options.check && troubleIn(found).length > 0) process.exitCode = EXIT.failure;
  } finally {
    source.close();
  }
}

/** A failed read is reported and tried again. As JSON, each reading is one line. */
async function watch(source: Source, asked: StatusOptions, output: string): Promise<void> {
  const signal = shutdownSignal();
  while (!signal.aborted) {
    try {
      const found = await source.status(asked);
      if (output !== 'json') console.clear();
      const lines = [...statusLines(found), `Read at ${timestamp(found.at)}.`, ''];
      console.log(output === 'json' ? escapeControls(JSON.stringify(found)) : lines.join('\n'));
    } catch (error) {
      console.error(printable(`outboard: at ${timestamp(Date.now())}: ${messageOf(error)}`));
    }
    await sleep(WATCH_EVERY_MS, undefined, { signal }).catch(() => undefined);
  }
}
