import { declarations } from '../../functions/declarations.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { withFleetOptions } from '../fleet/fleet.ts';
import { withExamples, type Define } from '../input/command.ts';
import { parseSpan } from '../input/spans.ts';
import { historyFilter } from '../input/targets.ts';
import { timelineLines } from '../output/history-text.ts';
import { openSource, orKubeconfig, type SourceOptions } from '../sources/choose.ts';

interface Options extends SourceOptions {
  output: string;
  since: string;
  limit: string;
  namespace?: string;
}

export const define: Define = (command) => {
  const examples = [
    'outboard history --stage prod --since 1h',
    'outboard history --context staging coderprovisioner/ci -n coder',
  ];
  orKubeconfig(withFleetOptions(withExamples(command, ...examples)))
    .argument('[kind/name...]', 'only what is about this object, or about all of a kind')
    .option('-n, --namespace <name>', 'only objects in this namespace (default: any)')
    .option('--since <span>', 'how far back to look; 30 days are kept', '30d')
    .option('--limit <count>', 'at most this many entries, the newest', '500')
    .action(history);
};

async function history(words: string[], options: Options): Promise<void> {
  const limit = Number(options.limit);
  if (!Number.isSafeInteger(limit) || limit < 1)
    throw new InputError('--limit must be a whole number above 0');
  const sinceMs = Math.max(Date.now() - parseSpan('--since', options.since), 0);
  const objects = historyFilter(words, options.namespace, declarations);
  const source = await openSource(options);
  try {
    const found = await source.history.read({ sinceMs, cluster: options.cluster, objects, limit: limit + 1 });
    const [entries, truncated] = [found.slice(0, limit).reverse(), found.length > limit];
    if (options.output === 'json') return console.log(jsonText({ source: source.name, truncated, entries }));
    if (truncated) console.error(`Older entries are left out; raise --limit from ${limit} to see them.`);
    if (entries.length > 0) return console.log(timelineLines(entries).join('\n'));
    console.log(
      printable(
        `The history of ${source.name} has nothing${objects ? ' about that' : ''} in the last ${options.since}.`,
      ),
    );
    const driver = (await source.record?.())?.driver;
    if (driver?.type === 'stage')
      console.log(printable(`It is driven by ${describeDriver(driver)}; pass --stage for that history.`));
  } finally {
    source.close();
  }
}
