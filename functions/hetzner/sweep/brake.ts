import { HOUR } from '../../../shared/duration.ts';
import { parseJson, sameJson } from '../../../shared/json.ts';
import { configMaps } from '../../../shared/kube/kinds.ts';
import { done, failed, stalled, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { emitEvent } from '../../../shared/runtime/events.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import type { Server } from '../api/schemas.ts';
import { LEDGER } from './declaration.ts';
import { EMPTY_LEDGER, ledgerSchema, nextLedger, type Ledger } from './ledger.ts';

const APPROVAL = 'outboard.dev/approve';
const REASON = 'GarbageCollectionNeedsApproval';
const SUBJECT = `-n ${LEDGER.namespace} configmap ${LEDGER.name}`;

/**
 * Which orphans may be deleted. They are written down in the cluster first,
 * so that neither a crash nor the loss of the table resets the count.
 */
export async function admit(
  context: Context,
  servers: readonly Server[],
  orphans: readonly Server[],
): Promise<{ admitted: Server[]; outcome: Outcome }> {
  const { kube } = context;
  let stored = await kube.get(configMaps, LEDGER.name, LEDGER.namespace);
  const before = stored ? ledgerSchema.safeParse(parseJson(stored.data?.ledger)).data : EMPTY_LEDGER;
  if (!before) {
    const message = `garbage collection cannot read its ledger; to start a new one, run: kubectl delete ${SUBJECT}`;
    throw new Stop(stalled('LedgerUnreadable', message));
  }
  // The code names the very servers that the person saw, so an old approval covers no others.
  const codeOf = ({ waiting }: Ledger): string => context.secrets.digest(waiting).slice(0, 8);
  const approved = stored?.metadata.annotations?.[APPROVAL] === codeOf(before);
  const listed = new Set(servers.map(({ id }) => id));
  const ledger = nextLedger(before, { nowMs: context.now(), listed, orphans, approved });
  const message = ledger.waiting.length > 0 ? plea(ledger, codeOf(ledger)) : '';

  if (!sameJson(ledger, before)) {
    const data = { ledger: JSON.stringify(ledger), message };
    const words = "update garbage collection's ledger";
    stored = stored
      ? await kube.patch(
          configMaps,
          stored,
          { data, metadata: { annotations: { [APPROVAL]: null } } },
          { words },
        )
      : await kube.create(configMaps, { metadata: LEDGER, data }, words);
    if (!stored) throw new Stop(failed('Conflict', "another pass has just made garbage collection's ledger"));
    if (message)
      await emitEvent(context, stored, { type: 'Warning', reason: REASON, message, onceEveryMs: HOUR });
  }
  return {
    admitted: orphans.filter(({ id }) => ledger.admitted.some((each) => each.id === id)),
    outcome: message ? stalled(REASON, message) : done,
  };
}

function plea({ waiting }: Ledger, code: string): string {
  const names = waiting.slice(0, 5).map(({ name }) => name);
  const more = waiting.length > names.length ? ` and ${waiting.length - names.length} more` : '';
  return (
    `deleting the servers without a NodeClaim (${names.join(', ')}${more}) would pass the hourly limit; ` +
    `if they should go, run: kubectl annotate --overwrite ${SUBJECT} ${APPROVAL}=${code}`
  );
}
