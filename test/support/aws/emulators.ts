import { join } from 'node:path';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { Daemon, freePort, listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';
import { ensurePrograms } from '../../../sandbox/control-plane/programs.ts';
import { startProgram } from '../cli.ts';

export const AWS_EMULATOR = {
  name: 'aws-emulator',
  programs: ['python3', 'moto_server'],
  pinned: true,
  condaPackages: ['moto=5.1.22', 'cfn-lint', 'jsonpath-ng', 'flask', 'flask-cors'],
};

/** Runs the Python that moto was installed with. */
export async function python(...args) {
  const pathOf = await ensurePrograms(AWS_EMULATOR);
  return startProgram(pathOf('python3'), args).exited;
}

/** By its module, since the launcher in conda-forge's build does not start. */
export const cfnLint = (template) => python('-c', 'from cfnlint.runner import main; main()', '-t', template);

/** moto lists its modules for each request and builds a parser for each event, which under load takes seconds. */
const MOTO_WITH_MEMORY = `
import functools, jsonpath_ng.ext, moto.backends, moto.server
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)
modules = list(moto.backends.list_of_moto_modules())
moto.backends.list_of_moto_modules = lambda: modules
moto.server.main()`;

export async function startMoto(folder) {
  const pathOf = await ensurePrograms(AWS_EMULATOR);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const args = ['-c', MOTO_WITH_MEMORY, '-H', '127.0.0.1', '-p', String(port)];
  const daemon = new Daemon(pathOf('python3'), args, { logFile: join(folder, 'moto.log') });
  await daemon.waitUntil(async () => (await fetch(`${url}/moto-api/`)).ok);
  return { url, stop: () => daemon.stop() };
}

/** A table as the template describes it. Not moto's, whose conditional writes are not atomic. */
export async function startDynalite({ TableName, KeySchema, AttributeDefinitions, BillingMode }) {
  const server = dynalite({ createTableMs: 0 });
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}`;
  const client = new DynamoDBClient({ endpoint: url });
  await client.send(new CreateTableCommand({ TableName, KeySchema, AttributeDefinitions, BillingMode }));
  const stop = () => {
    client.destroy();
    server.closeAllConnections();
    server.close();
  };
  return { url, client, stop };
}
