import { Option } from 'commander';
import { bindingsOf, clusterRolesOf, type Subject } from '../../infra/manifests/rbac.ts';
import { InputError } from '../../shared/util/errors.ts';
import type { Define } from '../input/command.ts';
import { chooseFeatures, enableOption } from '../input/features.ts';
import { printsManifests } from '../output/manifests-command.ts';

export const define: Define = (command) =>
  printsManifests((chosen, options) => {
    const roles = clusterRolesOf(chosen, chooseFeatures(options.enable));
    const subject = subjectOf(options);
    return subject ? [...roles, ...bindingsOf(roles, subject)] : roles;
  }, 'outboard rbac --operators coder --service-account outboard/run | kubectl apply --server-side -f -')(
    command
      .addOption(enableOption('also grant what these settings need'))
      .addOption(
        new Option('--service-account <namespace/name>', 'also bind the roles to this account').conflicts([
          'user',
          'group',
        ]),
      )
      .addOption(new Option('--user <name>', 'also bind them to this user').conflicts('group'))
      .option('--group <name>', 'also bind them to this group'),
  );

function subjectOf({ serviceAccount, user, group }: Partial<Record<string, string>>): Subject | undefined {
  if (user) return { kind: 'User', name: user };
  if (group) return { kind: 'Group', name: group };
  if (serviceAccount === undefined) return undefined;
  const [, namespace, name] = /^([a-z0-9-]+)[/:]([a-z0-9.-]+)$/.exec(serviceAccount) ?? [];
  if (!name) throw new InputError('--service-account must be NAMESPACE/NAME');
  return { kind: 'ServiceAccount', name, namespace };
}
