import { customResourceDefinitions } from '../../shared/kube/kinds.ts';
import { groupOf, type Manifest } from '../../shared/kube/types.ts';
import {
  isKindDeclaration,
  ownsKind,
  type Declaration,
  type KindDefinition,
} from '../../shared/operator/declaration.ts';
import { isJsonObject } from '../../shared/util/json.ts';
import { structuralSchema, validationsOf } from './structural.ts';

export type Document = Manifest & { apiVersion: string; kind: string };

const READY = { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' };
const AGE = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

export const crdsOf = (declarations: readonly Declaration[]): Document[] =>
  declarations
    .filter(ownsKind)
    .flatMap((each): KindDefinition[] => (isKindDeclaration(each) ? [each] : (each.defines ?? [])))
    .map(crdOf);

export function crdOf(declaration: KindDefinition): Document {
  const { kind, shortNames, categories, description, columns, scale, rules } = declaration;
  const group = groupOf(kind);
  const properties = {
    apiVersion: { type: 'string', description: "The version of this object's schema." },
    kind: { type: 'string', description: 'The kind of this object.' },
    metadata: { type: 'object' },
    spec: structuralSchema(declaration.spec, `${kind.kind}: spec`),
    status: structuralSchema(declaration.status, `${kind.kind}: status`),
  };
  const fields = properties.status.properties;
  const defaults = isJsonObject(fields) && fields.conditions ? [READY, AGE] : [AGE];
  const version = {
    name: kind.apiVersion.slice(group.length + 1),
    served: true,
    storage: true,
    subresources: { status: {}, ...(scale && { scale }) },
    additionalPrinterColumns: [
      ...columns,
      ...defaults.filter(({ name }) => !columns.some((each) => each.name === name)),
    ],
    schema: {
      openAPIV3Schema: {
        type: 'object',
        description,
        properties,
        ...validationsOf(rules, { correlated: true }),
      },
    },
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
