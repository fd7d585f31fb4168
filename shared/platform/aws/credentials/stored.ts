import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { messageOf, OutboardError } from '../../../util/errors.ts';
import { clientConfigFor } from '../stage/client.ts';

type Stored = { ssm: string } | { secretsManager: string };

export async function readStoredCredential(reference: Stored): Promise<string> {
  const place = 'ssm' in reference ? `SSM parameter ${reference.ssm}` : `secret ${reference.secretsManager}`;
  const value = await fetchValue(reference).catch((cause: unknown) => {
    throw new OutboardError(`cannot read ${place}: ${messageOf(cause)}`, { cause });
  });
  if (!value?.trim()) throw new OutboardError(`${place} is empty; store the value there`);
  return value.trim();
}

async function fetchValue(reference: Stored): Promise<string | undefined> {
  if ('ssm' in reference) {
    const command = new GetParameterCommand({ Name: reference.ssm, WithDecryption: true });
    return (await new SSMClient(clientConfigFor(reference.ssm)).send(command)).Parameter?.Value;
  }
  return (await import('./secrets-manager.ts')).readSecret(reference.secretsManager);
}
