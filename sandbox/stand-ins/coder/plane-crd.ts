import type { Document } from '../../control-plane/admin.ts';

const anything = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** A schemaless CoderControlPlane CRD, for running provisioners without that operator. */
export const planeCrd: Document = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'codercontrolplanes.coder.com' },
  spec: {
    group: 'coder.com',
    scope: 'Namespaced',
    names: { kind: 'CoderControlPlane', plural: 'codercontrolplanes' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: { openAPIV3Schema: anything },
      },
    ],
  },
};
