import { groupOf, type Kind, type PolicyRule } from '../../../shared/index.ts';
import type { Node, NodeClass } from '../apis/kinds.ts';
import type { LabelSchema } from '../apis/label-schema.ts';

/** What the core knows of a cloud without calling it. Declarations use it, so it must import no API client. */
export interface CloudProfile {
  /** For people, such as "Example". */
  name: string;
  /** The operator's name in `outboard.yaml`, and the prefix of its functions and metrics. */
  id: string;
  supportedNodeClasses: readonly [Kind<NodeClass>, ...Kind<NodeClass>[]];
  /** What every provider ID of this cloud starts with. */
  providerIdPrefix: string;
  labels: LabelSchema;
  /** What the cloud's controllers put on every Node after it joins. */
  lateLabels?: Readonly<Record<string, string>>;
  /** A Node's zone, where its zone label may be wrong. */
  zoneOf?(node: Node): string | undefined;
  /** By CSI driver: how many volumes a new node can attach. A Node's own CSINode overrides it. */
  volumeLimits: Readonly<Record<string, number>>;
  billing: {
    /** Each period of this length that has started is paid in full. */
    incrementMs: number;
    /** Whether a server never costs more than a fixed price in one calendar month. */
    monthlyCap: boolean;
  };
  /** The part of a class, beyond its generation, that can change a drift verdict. */
  driftInputs?(nodeClass: NodeClass): unknown;
  /** An annotation on a claim or its class that approves drift which `isDrifted` holds back. */
  driftApproval?: string;
  /** What a launch needs in the cluster, beyond reading the class. */
  launchRules?: PolicyRule[];
}

type ClassReference = { group?: string; kind?: string };

/** Undefined for a class of another provider, whose pools and claims we leave alone. */
export const classKindOf = ({ supportedNodeClasses }: CloudProfile, reference?: ClassReference) =>
  supportedNodeClasses.find((kind) => reference?.group === groupOf(kind) && reference.kind === kind.kind);

export const supports = (cloud: CloudProfile, reference?: ClassReference): boolean =>
  !!classKindOf(cloud, reference);

/** Tells apart classes of different kinds that share a name. */
export const classKey = ({ kind, name }: { kind: string; name: string }): string => `${kind}/${name}`;

export const classKeyOf = ({ kind, metadata }: NodeClass): string => classKey({ kind, name: metadata.name });

export const nodeClassRules = ({ supportedNodeClasses }: CloudProfile, verb: string): PolicyRule[] =>
  supportedNodeClasses.map((kind) => ({
    apiGroups: [groupOf(kind)],
    resources: [kind.plural],
    verbs: [verb],
  }));
