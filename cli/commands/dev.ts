import { findProject } from '../../infra/project/find.ts';
import { InputError } from '../../shared/util/errors.ts';
import { develop, type DevOptions } from '../authoring/dev.ts';
import { withConfig, withExamples, withKubeconfig, type Define } from '../input/command.ts';

export const define: Define = (command) => {
  withConfig(withKubeconfig(withExamples(command, 'outboard dev', 'outboard dev --context staging')))
    .option('--cluster <name>', "the cluster's section of the settings")
    .option('--record <dir>', 'save every pass below this folder, for `outboard replay`')
    .option('--take-over', 'drive the cluster even if another Outboard does, which then stops')
    .addHelpText('after', '\nIt starts a sandbox, unless --kubeconfig or --context names a cluster.')
    .action((options: DevOptions) => {
      const project = findProject();
      if (!project) throw new InputError('this folder is in no project; make one with `outboard init DIR`');
      return develop(project, options);
    });
};
