import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { tableHistory } from '../../shared/overview/table-history.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { deployedDriver } from '../../shared/platform/aws/stage/safety.ts';
import { describeDriver, sameDriver } from '../../shared/safety/driver-identity.ts';
import { takeOver } from '../../shared/safety/driver.ts';
import { printable } from '../../shared/util/text.ts';
import { catchUp, requireDeployed } from '../fleet/catch-up.ts';
import { localConfig } from '../input/local-config.ts';
import { noteCommand } from '../local/note-command.ts';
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
  const before =
    record.driver && !sameDriver(record.driver, driver.identity) && describeDriver(record.driver);
  if (before) console.log(printable(`Stopping ${before}...`));
  await takeOver(connection, driver);
  if (before)
    await noteCommand(
      tableHistory(deployment.table),
      'cluster take-over',
      cluster,
      `take over from ${before}`,
    );
  await catchUp(deployment, cluster);
  console.log(`The driver is ${describeDriver(driver.identity)}. It now catches up.`);
}
