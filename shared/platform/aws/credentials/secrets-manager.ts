import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientConfigFor } from '../stage/client.ts';

export async function readSecret(SecretId: string): Promise<string | undefined> {
  const client = new SecretsManagerClient(clientConfigFor(SecretId));
  return (await client.send(new GetSecretValueCommand({ SecretId }))).SecretString;
}
