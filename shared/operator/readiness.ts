import * as z from 'zod';
import { withParsedSpec, type KindDeclaration, type Resource } from './declaration.ts';
import { conditionOf } from './status.ts';

/** On an object: `"false"` says that it is not meant to be Ready, so that it raises no alarm. */
export const EXPECT_READY = 'outboard.dev/expect-ready';

export const unreadySchema = z.object({
  /** In epoch milliseconds. */
  since: z.number(),
  reason: z.string(),
  message: z.string(),
});
export type Unready = z.infer<typeof unreadySchema>;

export const expectsReady = (declaration: KindDeclaration, object: Resource): boolean => {
  const parsed =
    declaration.expectsReady && !object.metadata.deletionTimestamp && withParsedSpec(declaration, object);
  return (
    object.metadata.annotations?.[EXPECT_READY] !== 'false' &&
    (!parsed || !!declaration.expectsReady?.(parsed))
  );
};

/** What an object itself says against its being Ready. A deletion counts for as long as it lasts. */
export function unreadinessOf(declaration: KindDeclaration, object: Resource): Unready | undefined {
  if (declaration.foreign || !expectsReady(declaration, object)) return undefined;
  const { deletionTimestamp, creationTimestamp, finalizers = [] } = object.metadata;
  const ready = conditionOf(object, 'Ready');
  const unready = ready && ready.status !== 'True' ? ready : undefined;
  if (!unready && !deletionTimestamp) return undefined;
  return {
    since:
      Date.parse(unready?.lastTransitionTime ?? deletionTimestamp ?? '') || Date.parse(creationTimestamp),
    reason: unready ? unready.reason || 'NotReady' : 'Deleting',
    message: unready ? unready.message || '' : `it waits for the finalizers ${finalizers.join(', ')}`,
  };
}
