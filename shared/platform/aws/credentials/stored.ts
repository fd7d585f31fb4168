import { GetParameterCommand, SSMClient, type Parameter } from '@aws-sdk/client-ssm';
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

const fetchValue = async (reference: Stored): Promise<string | undefined> =>
  'ssm' in reference
    ? readParameter(reference.ssm)
    : (await import('./secrets-manager.ts')).readSecret(reference.secretsManager);

const decrypted = new Map<string, Parameter>();

/** KMS bills each decryption, so a parameter that has been read before is decrypted again only if it has changed. */
async function readParameter(Name: string): Promise<string | undefined> {
  const client = new SSMClient(clientConfigFor(Name));
  const read = async (WithDecryption: boolean): Promise<Parameter> =>
    (await client.send(new GetParameterCommand({ Name, WithDecryption }))).Parameter ?? {};
  const known = decrypted.get(Name);
  // A parameter that is deleted and made again starts at version 1.
  const stampOf = ({ Version, LastModifiedDate }: Parameter) => `${Version} ${LastModifiedDate?.getTime()}`;
  if (known?.Version && stampOf(await read(false)) === stampOf(known)) return known.Value;
  const parameter = await read(true);
  decrypted.set(Name, parameter);
  return parameter.Value;
}
