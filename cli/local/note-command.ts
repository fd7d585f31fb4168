import type { Connection } from '../../shared/kube/connection.ts';
import { ClusterHistory } from '../../shared/overview/cluster-history.ts';
import type { History } from '../../shared/overview/history.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';

const warn = (problem: string): void =>
  console.error(printable(`outboard: this is done, but is not in the history: ${problem}`));

/** The history of `outboard run`, for a command that ends soon. */
export function historyIn(connection: Connection): Pick<History, 'add'> {
  const history = new ClusterHistory(connection, { warn: (_, fields) => warn(String(fields?.error)) });
  return { add: (entry) => history.add(entry).then(() => history.flush()) };
}

/** Puts what a person did in the history. It never throws, because the command itself has worked. */
export const noteCommand = (
  history: Pick<History, 'add'>,
  command: string,
  cluster: string | undefined,
  words: string,
) =>
  history
    .add({ at: Date.now(), cluster, by: `outboard ${command}`, actions: [{ words }] })
    .catch((error: unknown) => warn(messageOf(error)));
