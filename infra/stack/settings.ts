import { forwarderOf, kubeconfigOf, modeOf } from '../../shared/config/lookup.ts';
import type { Config } from '../../shared/config/schema.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { credentialsOf } from './functions.ts';

/** Settings that `outboard run` accepts and that cannot work in Lambda, each with its fix. */
export function deploymentProblems(config: Config, declarations: readonly Declaration[]): string[] {
  const families = [...new Set(declarations.map(({ family }) => family))];
  return Object.entries(config.clusters).flatMap(([cluster, settings]) => {
    const used = families.filter((family) => modeOf(settings, family) !== 'off');
    const lockedOut = settings.eks ? [] : used.filter((family) => !kubeconfigOf(settings, family));
    const unknown = Object.keys(settings.kubeconfigs ?? {}).filter((name) => !families.includes(name));
    const variables = used
      .flatMap((family) => credentialsOf(settings, family))
      .flatMap((reference) => ('env' in reference ? [reference.env] : []));
    return [
      ...unknown.map(
        (name) => `kubeconfigs has "${name}", which is no operator; choose from ${families.join(', ')}`,
      ),
      ...(lockedOut.length > 0
        ? [`${lockedOut.join(', ')} cannot reach the cluster; add "eks", or "kubeconfig: { ssm: NAME }"`]
        : []),
      ...(settings.eks?.account !== undefined && forwarderOf(settings).signIn === 'pod-identity'
        ? ['Pod Identity cannot give a role to a cluster in another account; set forwarder.issuer instead']
        : []),
      ...[...new Set(variables)].map(
        (name) =>
          `{ env: ${name} } is not set in Lambda; store the value, and use { ssm: NAME } or { secretsManager: ID }`,
      ),
    ].map((problem) => `clusters.${cluster}: ${problem}`);
  });
}
