import { kinds, type Pass } from 'outboard';

const metadata = { name: 'a' };
const selector = { matchLabels: { app: 'a' } };
const podWith = <T>(container: T) => ({ spec: { containers: [container] } });

export async function write({ children, kube }: Pass<unknown, unknown>) {
  const deployment = <T>(container: T) => ({ metadata, spec: { selector, template: podWith(container) } });

  await children.apply(kinds.deployments, deployment({ name: 'a', image: 'b' }));
  // @ts-expect-error A misspelt field, in a literal.
  await children.apply(kinds.deployments, { metadata, spec: { replica: 1 } });
  // @ts-expect-error A misspelt field, deep in a value that a function built.
  await children.apply(kinds.deployments, deployment({ name: 'a', imge: 'b' }));
  // @ts-expect-error A misspelt field at the top.
  await kube.create(kinds.configMaps, { metadata, date: { a: 'b' } });
  // @ts-expect-error A misspelt field in the metadata.
  await kube.create(kinds.configMaps, { metadata: { name: 'a', label: { a: 'b' } } });
  // @ts-expect-error A value of the wrong type.
  await kube.apply(kinds.deployments, { metadata, spec: { replicas: 'two' } });
  // @ts-expect-error An object where a list belongs.
  await kube.apply(kinds.services, { metadata, spec: { ports: { port: 80 } } });
}
