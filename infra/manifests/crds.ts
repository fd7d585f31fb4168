import * as z from 'zod';
import { customResourceDefinitions } from '../../shared/kube/kinds.ts';
import { groupOf, type Manifest } from '../../shared/kube/types.ts';
import {
  isKindDeclaration,
  type Declaration,
  type KindDefinition,
} from '../../shared/operator/declaration.ts';
import { isJsonObject, type JsonObject } from '../../shared/util/json.ts';

export type Document = Manifest & { apiVersion: string; kind: string };

export const crdsOf = (declarations: readonly Declaration[]): Document[] =>
  declarations
    .flatMap((each): KindDefinition[] => (isKindDeclaration(each) ? [each] : (each.defines ?? [])))
    .map(crdOf);

export function crdOf(declaration: KindDefinition): Document {
  const { kind, shortNames, categories, description, columns, scale } = declaration;
  const group = groupOf(kind);
  const properties = {
    apiVersion: { type: 'string', description: "The version of this object's schema." },
    kind: { type: 'string', description: 'The kind of this object.' },
    metadata: { type: 'object' },
    spec: openApiOf(declaration.spec),
    status: openApiOf(declaration.status),
  };
  const version = {
    name: kind.apiVersion.slice(group.length + 1),
    served: true,
    storage: true,
    subresources: { status: {}, ...(scale && { scale }) },
    additionalPrinterColumns: [
      ...columns,
      { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
    ],
    schema: { openAPIV3Schema: { type: 'object', description, properties } },
  };
  return {
    apiVersion: customResourceDefinitions.apiVersion,
    kind: customResourceDefinitions.kind,
    metadata: { name: `${kind.plural}.${group}` },
    spec: {
      group,
      scope: kind.namespaced ? 'Namespaced' : 'Cluster',
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        shortNames,
        categories,
      },
      versions: [version],
    },
  };
}

const openApiOf = (schema: z.ZodType): JsonObject =>
  structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input', unrepresentable: 'any' }));

/** From JSON Schema to the subset that a CRD accepts. */
function structural(schema: JsonObject): JsonObject {
  const { properties, items, additionalProperties, anyOf, propertyNames, ...node } = schema;
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (isJsonObject(items)) node.items = structural(items);
  if (isJsonObject(properties) && Object.keys(properties).length > 0) {
    node.properties = Object.fromEntries(
      Object.entries(properties).map(([name, each]) => [name, structural(each as JsonObject)]),
    );
  }
  if (isJsonObject(additionalProperties)) {
    if (Object.keys(additionalProperties).length > 0)
      node.additionalProperties = structural(additionalProperties);
    else node['x-kubernetes-preserve-unknown-fields'] = true;
  }
  // The only union that Kubernetes has is that of a number and text.
  if (anyOf || Array.isArray(node.type)) {
    delete node.type;
    return { ...node, 'x-kubernetes-int-or-string': true, anyOf: [{ type: 'integer' }, { type: 'string' }] };
  }
  return node.type ? node : { ...node, 'x-kubernetes-preserve-unknown-fields': true };
}
