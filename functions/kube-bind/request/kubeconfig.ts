import { createOrRead, kinds, Secret, type Context } from '../../../shared/index.ts';
import { externalAddress, ownAddress, SYSTEM, type Address } from './address.ts';
import type { Consumer, Issued } from './consumer.ts';

/** Returns `stored` if it is right for any of the address's CAs. */
async function renderer(context: Context, { cas, ...address }: Address, namespace: string, token: Secret) {
  const { kubeconfigFor } = await import('./formats.ts');
  return (stored: Secret | undefined): Secret =>
    context.secrets.derive(
      'write the kubeconfig',
      [token, stored ?? '', ...cas],
      (bytes, old, ...choices) => {
        const before = old.toString();
        const texts = choices.map((ca) => {
          const access = { ...address, namespace, token: bytes.toString() };
          return kubeconfigFor({ ...access, ca: ca.toString() === SYSTEM ? undefined : ca }, before);
        });
        return new Secret(texts.includes(before) ? before : (texts[0] ?? ''));
      },
    );
}

/** Writes the one entry that the ClusterBinding refers to, if it differs, and returns it. */
export async function storeKubeconfig(
  context: Context,
  { namespace, kubeconfigRef: { name, key } }: Consumer,
  { token, ca }: Issued,
): Promise<Secret> {
  const { kube } = context;
  const render = await renderer(context, await externalAddress(context, ca), namespace, token);
  const secret =
    (await kube.get(kinds.secrets, name, namespace)) ??
    (await createOrRead(kube, kinds.secrets, {
      metadata: { name, namespace },
      type: 'Opaque',
      data: { [key]: render(undefined) },
    }));
  const stored = secret.data?.[key];
  const kubeconfig = render(stored);
  if (!context.secrets.equal(stored, kubeconfig))
    await kube.patch(kinds.secrets, secret, { data: { [key]: kubeconfig } });
  return kubeconfig;
}

/** Whether a stored kubeconfig cannot work: it holds an earlier token, or the cluster's CA for a public certificate. */
export async function isDead(
  context: Context,
  stored: Secret,
  namespace: string,
  { token, ca }: Issued,
): Promise<boolean> {
  const { secrets, settings } = context;
  if (!secrets.derive('find the token', [stored, token], (text, part) => text.includes(part))) return true;
  const { externalAddress, externalCa } = settings['kube-bind'];
  if (externalAddress || externalCa) return false;
  const { ca: trusted, ...own } = await ownAddress(context);
  if (trusted !== SYSTEM) return false;
  const withClusterCa = await renderer(context, { ...own, cas: [ca] }, namespace, token);
  return secrets.equal(stored, withClusterCa(stored));
}
