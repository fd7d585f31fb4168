import {
  DeleteParameterCommand,
  GetParameterCommand,
  paginateGetParametersByPath,
  PutParameterCommand,
  SSMClient,
} from '@aws-sdk/client-ssm';
import type { Driver } from '../../../safety/driver.ts';
import type { GateOptions } from '../../../safety/gate.ts';
import { entryName, entryValue, readEntry, type Pause, type PauseStore } from '../../../safety/pauses.ts';
import { repin, type Pins } from '../../../safety/pin.ts';
import { MINUTE } from '../../../util/duration.ts';
import { isMissing, type Deployment } from './deployment.ts';

const MAX_RECHECK_MS = 5 * MINUTE;

export const stageFlags = ({ names }: Deployment): string =>
  `--stage ${names.stage} --region ${names.region}`;

/** Pins are SSM parameters below this path. A function may add one, and never change one. */
export const pinPath = (names: { stage: string }): string => `/outboard/${names.stage}/pins`;

export async function deployedDriver(deployment: Deployment, cluster: string): Promise<Driver> {
  const { stage, region } = deployment.names;
  const { account } = await deployment.identity().catch(deployment.explain('find the account'));
  return {
    identity: { type: 'stage', stage, account, region, cluster },
    cluster,
    takeOverCommand: `outboard cluster take-over ${cluster} ${stageFlags(deployment)}`,
  };
}

/** In SSM, so that they need neither the table nor the cluster. */
export function deployedPauses(deployment: Deployment): PauseStore {
  const client = new SSMClient(deployment.clientConfig);
  const Path = deployment.names.pausePath;
  const list = async (): Promise<Pause[]> => {
    const pauses: Pause[] = [];
    for await (const { Parameters = [] } of paginateGetParametersByPath({ client }, { Path })) {
      pauses.push(
        ...Parameters.map(({ Name = '', Value = '' }) => readEntry(Name.slice(Path.length + 1), Value)),
      );
    }
    return pauses;
  };
  return {
    flags: stageFlags(deployment),
    list: () => list().catch(deployment.explain('read the pauses')),
    async put(pause) {
      const parameter = { Name: `${Path}/${entryName(pause)}`, Value: entryValue(pause), Overwrite: true };
      await client
        .send(new PutParameterCommand({ ...parameter, Type: 'String' }))
        .catch(deployment.explain('store the pause'));
    },
    async remove(scope) {
      await client
        .send(new DeleteParameterCommand({ Name: `${Path}/${entryName(scope)}` }))
        .catch((error: unknown) => isMissing(error) || deployment.explain('remove the pause')(error));
    },
  };
}

export function deployedPins(deployment: Deployment): Pins {
  const client = new SSMClient(deployment.clientConfig);
  const known = new Map<string, string>();
  const pin = async (cluster: string, uid: string): Promise<string> => {
    const Name = `${pinPath(deployment.names)}/${cluster}`;
    const read = async () => (await client.send(new GetParameterCommand({ Name }))).Parameter?.Value ?? '';
    try {
      return await read();
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
    // Without `Overwrite`, the first of several functions wins.
    return client.send(new PutParameterCommand({ Name, Value: uid, Type: 'String' })).then(
      () => uid,
      (error: Error) => (error.name === 'ParameterAlreadyExists' ? read() : Promise.reject(error)),
    );
  };
  return {
    async pin(cluster, uid) {
      const pinned =
        known.get(cluster) ?? (await pin(cluster, uid).catch(deployment.explain('read the pin')));
      known.set(cluster, pinned);
      return pinned;
    },
    fix: (cluster) => `${repin(cluster)} and run \`outboard publish\``,
  };
}

export const deployedGate = (deployment: Deployment): GateOptions => ({
  driver: (cluster) => deployedDriver(deployment, cluster),
  pins: deployedPins(deployment),
  pauses: deployedPauses(deployment),
  send: (functionName, message) => deployment.queue(functionName).send([message]),
  maxRecheckMs: MAX_RECHECK_MS,
});
