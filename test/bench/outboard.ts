import { Service } from '../support/service.ts';

/** The built `outboard run`, as a process of its own, once it leads. */
export async function startOutboard({ sandbox, kubeconfig }, profileFolder) {
  const outboard = Service.outboard(['run', '--kubeconfig', kubeconfig], {
    cwd: sandbox.folder,
    profileFolder,
  });
  sandbox.onStop(() => outboard.stop());
  await outboard.until('Outboard leads', () => outboard.output.includes('leading'));
  return outboard;
}
