import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { isAddressable } from '../../shared/kube/request.ts';
import { describeIssues, InputError } from '../../shared/util/errors.ts';
import { isJsonObject } from '../../shared/util/json.ts';
import { inputName, readDocuments, within, type Located } from './documents.ts';

const text = z.string({
  error: ({ input }) =>
    input === undefined || input === null ? 'is missing' : 'must be text; put it in quotes',
});
const name = text.refine(isAddressable, "cannot be an object's name");

const manifestSchema = z.looseObject({
  apiVersion: text,
  kind: text,
  metadata: z
    .looseObject(
      {
        name: name.optional(),
        generateName: text.optional(),
        namespace: name.or(z.literal('')).nullish(),
        labels: z.record(z.string(), text.nullable()).nullish(),
        annotations: z.record(z.string(), text.nullable()).nullish(),
      },
      'must hold a name',
    )
    .refine((metadata) => metadata.name ?? metadata.generateName, 'must hold a name'),
});
export type GivenManifest = z.infer<typeof manifestSchema>;

/** The objects in these files and folders, in order. */
export async function readManifests(paths: readonly string[]): Promise<Located<GivenManifest>[]> {
  const byFile: Located[][] = [];
  for (const path of paths.flatMap(filesAt)) byFile.push(await readDocuments(path));
  const manifests = manifestsIn(byFile.flat());
  if (manifests.length === 0) throw new InputError(`${paths.map(inputName).join(', ')}: holds no object`);
  return manifests;
}

function filesAt(path: string): string[] {
  try {
    if (path === '-' || !statSync(path).isDirectory()) return [path];
    return readdirSync(path)
      .filter((file) => /\.(ya?ml|json)$/i.test(file))
      .sort()
      .map((file) => join(path, file));
  } catch {
    // The later read reports the error.
    return [path];
  }
}

export function manifestsIn(documents: readonly Located[]): Located<GivenManifest>[] {
  return documents.flatMap((document) => {
    const { value, where } = document;
    if (Array.isArray(value)) return manifestsIn(value.map((item, index) => within(document, item, index)));
    if (!isJsonObject(value))
      throw new InputError(`${where()}: not a Kubernetes object; it needs apiVersion, kind and metadata`);
    if (typeof value.kind === 'string' && value.kind.endsWith('List') && 'items' in value) {
      // The items of a typed list, as the API server sends it, do not repeat their kind.
      const typed =
        value.kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: value.kind.slice(0, -4) };
      const items: unknown[] = Array.isArray(value.items) ? value.items : [];
      return manifestsIn(
        items.map((item, index) =>
          within(document, isJsonObject(item) ? { ...typed, ...item } : item, 'items', index),
        ),
      );
    }
    const { data, error } = manifestSchema.safeParse(value);
    if (data) return [{ value: data, where }];
    throw new InputError(`${where(error.issues[0]?.path)}: ${describeIssues(error)}`);
  });
}
