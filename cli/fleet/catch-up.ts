import { SCHEMA_VERSION } from '../../events/names.ts';
import { declarations } from '../../functions/declarations.ts';
import { fanOut } from '../../shared/dispatch/inbox.ts';
import { RESYNC } from '../../shared/operator/declaration.ts';
import { isMissing, type Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { NOTICE_MS } from '../../shared/safety/hold.ts';
import { InputError } from '../../shared/util/errors.ts';

/** The queues of a stage. Operators that no cluster uses have none. */
export async function deployedFunctions(deployment: Deployment) {
  const found = await Promise.all(
    declarations.map((declaration) =>
      deployment
        .queue(declaration.name)
        .url()
        .then(
          () => [declaration],
          (error: unknown) => (isMissing(error) ? [] : deployment.explain('find the queues')(error)),
        ),
    ),
  );
  return found.flat();
}

/** Pausing a stage that does not exist would stop nothing. If SQS cannot be asked, the pause still goes ahead. */
export async function requireDeployed(deployment: Deployment): Promise<void> {
  const functions = await deployedFunctions(deployment).catch(() => undefined);
  if (functions?.length !== 0) return;
  const { stage, region } = deployment.names;
  throw new InputError(
    `stage ${stage} is not deployed in ${region}; check --stage and --region, or pass --run for \`outboard run\``,
  );
}

/** Sends a resync to each function, delayed until they have all noticed that the hold has ended. */
export async function catchUp(deployment: Deployment, cluster: string | undefined): Promise<void> {
  const message = cluster
    ? fanOut(cluster, { resync: true })
    : { schemaVersion: SCHEMA_VERSION, sweep: RESYNC.name };
  const outgoing = { body: JSON.stringify(message), delayMs: NOTICE_MS };
  const functions = await deployedFunctions(deployment);
  await Promise.all(functions.map(({ name }) => deployment.queue(name).send([outgoing]))).catch(
    deployment.explain('wake the functions'),
  );
}
