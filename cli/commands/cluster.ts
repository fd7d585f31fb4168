import { Option, type Command } from 'commander';
import { descriptors } from '../../functions/descriptors.ts';
import { add } from '../cluster/add.ts';
import { list, printTemplate, printValues } from '../cluster/describe.ts';
import { printKubeconfig } from '../cluster/kubeconfig.ts';
import { remove } from '../cluster/remove.ts';
import { takeOverForStage } from '../cluster/take-over.ts';
import { withConfig, withExamples, withKubeconfig, withOutput, type Define } from '../input/command.ts';
import { withStage } from '../input/stage.ts';

export const define: Define = (command) => {
  withExamples(command, 'outboard cluster add eu --context eu --stage prod');
  const about = (name: string, summary: string, ...examples: string[]): Command =>
    withConfig(withKubeconfig(withExamples(command.command(name), ...examples)))
      .description(summary)
      .argument('<name>', "the cluster's name in outboard.yaml");

  const adding = withOutput(
    withStage(
      about(
        'add',
        "write a cluster's section of outboard.yaml, and print or run the remaining commands",
        'outboard cluster add eu --context eu --stage prod --operators coder,hetzner=observe',
      ),
    ),
    'text',
    'json',
  )
    .option(
      '--operators <list>',
      'NAME or NAME=MODE, separated by commas (default: those whose CRDs it has, else all)',
    )
    .option('--eks <name>', 'its name in EKS (default: from the kubeconfig)')
    .option('--issuer <url>', 'its service account issuer, for a forwarder that signs in by web identity')
    .addOption(new Option('--offline', 'do not read the cluster').conflicts(['eks', 'repin']))
    .addOption(
      new Option('--apply', 'run the commands; safe to stop and run again').conflicts(['offline', 'repin']),
    )
    .option('--repin', "only pin an existing section to the kubeconfig's cluster")
    .option(
      '--image <repository>',
      "where the forwarder's image is published (default: as for the other clusters, else it is built)",
    )
    .option('-n, --namespace <name>', 'where the chart goes (default: outboard)')
    .action(add);
  for (const { flag, description } of descriptors.flatMap(({ onboarding }) => onboarding?.flags ?? []))
    adding.option(flag, description);

  withStage(
    about(
      'remove',
      'leave a cluster: keep what Outboard made there, or destroy it',
      'outboard cluster remove eu --context eu --stage prod --keep',
      'outboard cluster remove eu --dead --destroy',
    ),
  )
    .addOption(new Option('--keep', 'leave everything running, for another operator').conflicts('destroy'))
    .option('--destroy', 'show a plan, ask, and delete every object and outside resource')
    .option('--dead', 'the cluster is gone for good: deal only with what it left outside')
    .option('--take-over', 'go on even if another Outboard drives it, which then stops')
    .option('--yes', 'do not ask')
    .option('--timeout <duration>', 'how long to wait for the objects to go', '30m')
    .action(remove);

  withStage(
    about(
      'take-over',
      'make a deployed stage the driver of a cluster, in place of another Outboard',
      'outboard cluster take-over eu --context eu --stage prod',
    ),
  ).action(takeOverForStage);

  withKubeconfig(
    withExamples(command.command('kubeconfig'), 'outboard cluster kubeconfig outboard-coder --context eu'),
  )
    .description(
      "print a kubeconfig for the functions, with the token of one of the chart's service accounts",
    )
    .argument('<account>', 'the service account')
    .option('-n, --namespace <name>', "the chart's namespace", 'outboard')
    .option('--server <url>', "the API server's address as seen from AWS (default: the kubeconfig's)")
    .option('--proxy-url <url>', "the proxy as seen from AWS; '' for none (default: the kubeconfig's)")
    .action(printKubeconfig);

  const reading = (name: string, summary: string, example: string): Command =>
    withConfig(withStage(withExamples(command.command(name), example))).description(summary);
  withOutput(
    reading('list', 'list the clusters, and the state of their forwarders', 'outboard cluster list'),
    'text',
    'json',
  )
    .option('--offline', 'read only outboard.yaml')
    .action(list);
  reading(
    'template',
    "print a cluster's identity in AWS, as a CloudFormation template",
    'outboard cluster template eu > eu.json',
  )
    .argument('<name>', "the cluster's name in outboard.yaml")
    .action(printTemplate);
  reading('values', "print the chart's values for a cluster", 'outboard cluster values eu > values.yaml')
    .argument('<name>', "the cluster's name in outboard.yaml")
    .option('--account <id>', "the stage's AWS account, for web identity (default: that of your credentials)")
    .action(printValues);
};
