import { declareKind, defineOperator, fields, kinds, namespacedKind, watch } from 'outboard';
import * as z from 'zod';

export const website = declareKind({
  name: 'website',
  family: 'tutorial',
  description: 'One page, served by nginx.',
  kind: namespacedKind('example.com/v1', 'Website'),
  shortNames: ['site'],
  spec: z.object({
    html: z.string().describe('The page.'),
    replicas: z.int().min(0).default(1).describe('How many pods serve it.'),
  }),
  status: z.object({ conditions: fields.conditions, observedGeneration: fields.observedGeneration }),
  children: [watch(kinds.configMaps), watch(kinds.deployments, { view: (it) => it.status?.readyReplicas })],
});

export const websiteOperator = defineOperator(website, {
  async reconcile({ object, children, status }) {
    const { html, replicas } = object.spec;
    const { name } = object.metadata;
    const labels = { 'example.com/website': name };
    const metadata = { name, labels };
    const volumeMounts = [{ name: 'page', mountPath: '/usr/share/nginx/html' }];
    const pod = {
      containers: [{ name: 'nginx', image: 'nginx:1.27', volumeMounts }],
      volumes: [{ name: 'page', configMap: { name } }],
    };

    await children.apply(kinds.configMaps, { metadata, data: { 'index.html': html } });
    const deployment = await children.apply(kinds.deployments, {
      metadata,
      spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    });

    const serving = (deployment.status?.readyReplicas ?? 0) >= replicas;
    status.condition('Serving', serving, serving ? 'PodsReady' : 'PodsStarting');
  },
  conclude: ({ status }, outcome) => status.summarize(outcome, ['Serving']),
});
