import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { pinPath } from '../../shared/platform/aws/stage/safety.ts';

/** Undefined if the stage has not pinned the cluster, or we may not ask. The driver record is checked then. */
export async function readStagePin(cluster: string, choice: StageChoice): Promise<string | undefined> {
  const { clientConfig, names } = new Deployment(choice);
  const command = new GetParameterCommand({ Name: `${pinPath(names)}/${cluster}` });
  const answer = await new SSMClient(clientConfig).send(command).catch(() => undefined);
  return answer?.Parameter?.Value;
}
