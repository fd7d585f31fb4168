import type { SecretReference } from '../../shared/config/fields.ts';
import type { ClusterSettings } from '../../shared/config/schema.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import type { OperatorDescriptor } from '../../shared/operator/descriptor.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { targetFlags } from '../fleet/steps.ts';
import { kubeFlags, sh } from '../output/shell.ts';

/** A cluster that is joining a stage. */
export interface Addition {
  cluster: string;
  settings: ClusterSettings;
  /** Those that the cluster uses. */
  operators: readonly OperatorDescriptor[];
  names: Names;
  /** The value of `--config`. */
  file?: string;
  kube: KubeconfigChoice;
  /** The operators whose CRDs the cluster lacks. */
  withoutCrds: readonly string[];
}

export const kubectlFor = ({ kube }: Addition): string => sh`kubectl ${kubeFlags(kube)}`;

export const flagsFor = ({ names, file }: Addition): string[] => targetFlags(names, file);

export const stopWith = (message: string): string => `{ ${sh`echo ${message}`} >&2; exit 1; }`;

/**
 * The value is read before anything is written, so a failure stores nothing. It goes through a pipe, so that it does
 * not show in the process list.
 */
export function store(reference: SecretReference | undefined, { region }: Names, value: string): string[] {
  if (!reference || !('ssm' in reference)) return [];
  const put = sh`aws ssm put-parameter --region ${region} --name ${reference.ssm}`;
  return [
    `value=${value}`,
    `printf %s "\${value:?}" | ${put} --type SecureString --tier Intelligent-Tiering --overwrite --value file:///dev/stdin > /dev/null`,
  ];
}
