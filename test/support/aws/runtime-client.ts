import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';
import { cacheFolder, ensurePrograms } from '../../../sandbox/control-plane/programs.ts';
import { startProgram } from '../cli.ts';
import { Service } from '../service.ts';

/** The version that Lambda's `nodejs24.x` runs. */
export const NODE_24 = {
  name: 'node24',
  programs: ['node', 'npm'],
  pinned: true,
  condaPackages: ['nodejs=24'],
};

const VERSION = '4.0.2';

/** AWS's own runtime client. It compiles for a minute or two, so it lives in the cache and not in package.json. */
export async function installRuntimeClient() {
  const pathOf = await ensurePrograms(NODE_24);
  const prefix = join(cacheFolder(), `lambda-ric-${VERSION}`);
  const folder = join(prefix, 'node_modules', 'aws-lambda-ric');
  if (!existsSync(join(folder, 'rapid-client.node'))) {
    const bin = dirname(pathOf('node'));
    // conda-forge keeps libuv's headers beside Node's, and not among them.
    const headers = { npm_config_nodedir: dirname(bin), CPLUS_INCLUDE_PATH: join(dirname(bin), 'include') };
    const env = { PATH: `${bin}:${process.env.PATH}`, ...headers };
    const args = ['install', '--prefix', prefix, '--ignore-scripts=false', `aws-lambda-ric@${VERSION}`];
    const { code, stderr } = await startProgram(pathOf('npm'), args, { env }).exited;
    if (code !== 0) throw new Error(`aws-lambda-ric needs cmake, make and g++ to build:\n${stderr}`);
  }
  return { node: pathOf('node'), main: join(folder, 'index.mjs') };
}

/** One execution environment: the real runtime client on an unpacked zip, and a stand-in for the Runtime API. */
export async function startRuntimeClient(
  taskRoot,
  { FunctionName, Handler, MemorySize, Timeout, Environment },
  env,
) {
  const { node, main } = await installRuntimeClient();
  const polls = [];
  let answered;
  const server = createServer((request, response) => {
    if (request.method === 'GET') return void polls.push(response);
    void text(request).then((body) => {
      response.writeHead(202, { 'content-type': 'application/json' }).end('{}');
      answered?.({ path: request.url.split('/').at(-1), body: JSON.parse(body) });
    });
  });
  const client = new Service(node, [main], {
    cwd: taskRoot,
    env: {
      ...Environment.Variables,
      ...env,
      AWS_LAMBDA_RUNTIME_API: `127.0.0.1:${await listenOnLoopback(server)}`,
      AWS_LAMBDA_FUNCTION_NAME: FunctionName,
      AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(MemorySize),
      AWS_LAMBDA_LOG_GROUP_NAME: `/aws/lambda/${FunctionName}`,
      AWS_LAMBDA_LOG_STREAM_NAME: 'stream',
      LAMBDA_TASK_ROOT: taskRoot,
      _HANDLER: Handler,
    },
  });
  return {
    client,
    /** Gives what the client posts: `path` is `response` or `error`. */
    async invoke(requestId, event) {
      await client.until('it asks for an invocation', () => polls.length > 0);
      const answer = new Promise((resolve) => (answered = resolve));
      const headers = {
        // The client crashes on a reply that has no content type.
        'content-type': 'application/json',
        'lambda-runtime-aws-request-id': requestId,
        'lambda-runtime-deadline-ms': String(Date.now() + Timeout * 1000),
        'lambda-runtime-invoked-function-arn': `arn:aws:lambda:us-east-1:123456789012:function:${FunctionName}`,
      };
      polls.shift().writeHead(200, headers).end(JSON.stringify(event));
      return answer;
    },
    async stop() {
      await client.stop('SIGKILL');
      server.closeAllConnections();
      server.close();
    },
  };
}
