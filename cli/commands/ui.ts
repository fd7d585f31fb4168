import { once } from 'node:events';
import { InputError } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';
import { shutdownSignal, withConfig, withExamples, type Define } from '../input/command.ts';
import { withStage } from '../input/stage.ts';
import { openSource, orKubeconfig, type SourceOptions } from '../sources/choose.ts';
import { serveConsole } from '../ui/server.ts';

export const define: Define = (command) => {
  const examples = [
    'outboard ui --stage prod --region eu-central-1',
    'outboard ui --context staging --port 8123',
  ];
  orKubeconfig(withConfig(withStage(withExamples(command, ...examples))))
    .option('--cluster <name>', 'only this cluster')
    .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)')
    .action(ui);
};

async function ui({ port = '0', ...options }: SourceOptions & { port?: string }): Promise<void> {
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535)
    throw new InputError('--port must be a number from 0 to 65535');
  const source = await openSource(options);
  const server = await serveConsole(source, Number(port));
  const stopped = once(shutdownSignal(), 'abort');
  console.log(`The console for ${printable(source.name)}: ${server.address}\nCtrl-C stops it.`);
  await stopped;
  server.close();
}
