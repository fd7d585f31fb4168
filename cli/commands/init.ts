import { init } from '../authoring/init.ts';
import { withExamples, type Define } from '../input/command.ts';

export const define: Define = (command) => {
  withExamples(
    command,
    'outboard init glue',
    'outboard init glue --from outboard-0.1.0.tgz --with coder,hetzner',
  )
    .argument('<dir>', 'a new or empty folder')
    .option(
      '--from <spec>',
      'a tarball or git URL of Outboard to depend on (default: a copy of this installation)',
    )
    .option('--with <operators>', 'built-in operators to deploy beside yours, separated by commas')
    .action(init);
};
