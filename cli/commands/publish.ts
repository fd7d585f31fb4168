import { Option } from 'commander';
import { publish } from '../fleet/publish.ts';
import { withConfig, withExamples, withOutput, type Define } from '../input/command.ts';
import { withStage } from '../input/stage.ts';

export const define: Define = (command) => {
  withExamples(
    withOutput(withConfig(withStage(command)), 'text', 'json'),
    'outboard publish --stage prod --region eu-central-1',
    'outboard publish --stage prod --cluster eu --yes',
  )
    .option('--cluster <name>', "only this cluster's section; the others stay as they are published")
    .option('--remove', 'take the cluster of --cluster out, even if the file still has it')
    .option('--dry-run', 'only show the difference, and exit 3 if there is one')
    .option('--yes', 'do not ask')
    .addOption(
      new Option('--deploy', 'run `npx serverless deploy` if publishing is not enough').conflicts([
        'dryRun',
        'remove',
      ]),
    )
    .action(publish);
};
