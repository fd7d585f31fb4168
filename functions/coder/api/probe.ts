import {
  withParsedSpec,
  type Check,
  type Context,
  type KindDeclaration,
  type Resource,
} from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { coderSaid, type CoderClient } from './client.ts';
import { getEntitlements } from './entitlements.ts';

/** Runs the checks of each object of a kind, by what they try to reach. A check fails by throwing. */
export async function probeEach<Spec, Status>(
  context: Context,
  declaration: KindDeclaration<Spec, Status>,
  checksOf: (object: Resource<Spec, Status>) => Record<string, (() => Promise<unknown>) | false | undefined>,
): Promise<Check[]> {
  const listed = (await context.kube.listIfServed(declaration.kind)) ?? [];
  const objects = listed.flatMap((object) => withParsedSpec(declaration, object) ?? []);
  const checks = objects.flatMap((object) =>
    Object.entries(checksOf(object)).flatMap(([what, check]) => {
      const name = `${what} of ${object.kind} ${object.metadata.namespace}/${object.metadata.name}`;
      return check ? [{ name, check }] : [];
    }),
  );
  return Promise.all(
    checks.map(async ({ name, check }) => {
      try {
        await check();
        return { name };
      } catch (error) {
        return { name, problem: messageOf(error) };
      }
    }),
  );
}

export async function pingCoder(coder: CoderClient): Promise<void> {
  try {
    await getEntitlements(coder);
  } catch (error) {
    // A build without enterprise features has no such route, but it did answer.
    if (!(coderSaid(error, 404) && error.noRoute)) throw error;
  }
}
