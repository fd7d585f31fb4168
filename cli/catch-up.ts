import { declarations } from '../functions/declarations.ts';
import { SCHEMA_VERSION } from '../events/names.ts';
import { isMissing, type Deployment } from '../shared/aws/deployment.ts';
import { InputError } from '../shared/errors.ts';
import { RESYNC } from '../shared/runtime/declaration.ts';
import { fanOut } from '../shared/runtime/inbox.ts';
import { NOTICE_MS } from '../shared/safety/recent.ts';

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

/** A pause of a stage that does not exist would stop nothing. If SQS cannot say, the brake must still work. */
export async function requireDeployed(deployment: Deployment): Promise<void> {
  const functions = await deployedFunctions(deployment).catch(() => undefined);
  if (functions?.length !== 0) return;
  const { stage, region } = deployment.names;
  throw new InputError(
    `stage ${stage} is not deployed in ${region}; check --stage and --region, or pass --run for \`outboard run\``,
  );
}

/** Has the functions look at everything again, once they must have noticed that a hold has ended. */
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
