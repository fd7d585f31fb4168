import { createContext } from '../../shared/controller/context.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import type { World } from '../../shared/effects/operation.ts';
import { Connection } from '../../shared/kube/connection.ts';
import type { Context } from '../../shared/operator/context.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import type { LocalConfig } from '../input/local-config.ts';

export type Target = LocalConfig & { connection?: Connection };

export const worldOf = ({ connection }: Target): World => ({
  connection: connection ?? new Connection(() => Promise.reject(new Error('there is no cluster to ask'))),
  table: new MemoryTable(),
  credential: readCredential,
});

/** What a reconciler gets, for a command that makes calls outside any pass. */
export const contextFor = (target: Target): Context => createContext({ ...target, world: worldOf(target) });
