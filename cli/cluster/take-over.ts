import { Deployment, type StageChoice } from '../../shared/aws/deployment.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { deployedDriver } from '../../shared/safety/deployed.ts';
import { takeOver } from '../../shared/safety/record.ts';
import { catchUp, requireDeployed } from '../catch-up.ts';
import { connectTo } from '../command.ts';
import { localConfig } from '../local-config.ts';
import { printable } from '../terminal.ts';
import { identify } from './identify.ts';

export async function takeOverForStage(
  name: string,
  options: KubeconfigChoice & StageChoice & { config?: string },
) {
  const { cluster, settings } = localConfig({ ...options, cluster: name });
  const [connection, deployment] = [connectTo(options), new Deployment(options)];
  const { record } = await identify(connection, cluster, settings);
  const driver = await deployedDriver(deployment, cluster);
  await requireDeployed(deployment);
  if (record.driver && record.driver !== driver.name) console.log(printable(`Stopping ${record.driver}...`));
  await takeOver(connection, driver);
  await catchUp(deployment, cluster);
  console.log(`The driver is ${driver.name}. It now catches up.`);
}
