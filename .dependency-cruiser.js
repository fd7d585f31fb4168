// Imports between folders run one way. docs/architecture.md describes each folder.

/**
 * The subfolders of each folder, lowest first. One may import those before it, and never those after it
 * or those beside it in the same inner list. A subfolder that is not listed is an error.
 */
const LAYERS = {
  '': ['events', 'shared', ['forwarder', 'functions', 'console'], 'infra', 'sandbox', 'cli'],
  'shared/': [
    'util',
    'kube',
    'config',
    'effects',
    'operator',
    ['clients', 'workqueue'],
    'overview',
    ['controller', 'isolation'],
    'dispatch',
    ['plan', 'recording'],
    'safety',
    'inspect',
    'platform',
    'aws',
  ],
  'shared/platform/': ['local', 'aws'],
  'shared/platform/aws/': ['stage', 'credentials', 'lambda'],
  'functions/': [['heartbeat', 'coder', 'instanceha', 'kube-bind', 'karpenter'], 'hetzner'],
  'functions/coder/': ['common', 'api', 'postgres', ['control-plane', 'provisioner', 'workspace-proxy']],
  'functions/kube-bind/': [
    'apis',
    'common',
    ['request', 'export-request', 'export', 'service-namespace', 'cluster-binding'],
  ],
  'functions/karpenter/': [
    'apis',
    'cloud',
    'spend',
    'scheduling',
    'capacity',
    'disruption',
    'nodepool',
    'feedback',
    'nodeclaim',
    ['autoscaler', 'sweep'],
    'reports',
  ],
  'functions/hetzner/': ['api', 'provider', ['node-class', 'node-claim', 'node-pool', 'autoscaler', 'sweep']],
  'infra/': [['build', 'manifests', 'stack'], 'project', 'publish', 'serverless'],
  'sandbox/': ['control-plane', 'stand-ins', 'testkit', 'fixtures', 'scenes'],
  'sandbox/stand-ins/': [['coder', 'hetzner']],
  'cli/': [
    'input',
    'output',
    'local',
    'fleet',
    'joining',
    'sources',
    ['replay', 'cluster', 'authoring', 'ui'],
    'commands',
  ],
};

const anyOf = (names) => `(${names.join('|')})`;
const rule = (name, from, to) => ({ name, severity: 'error', from, to });

const layerRules = Object.entries(LAYERS).flatMap(([parent, layers]) => [
  ...layers.flatMap((layer, index) =>
    [layer].flat().flatMap((folder) => {
      const above = layers
        .slice(index)
        .flat()
        .filter((each) => each !== folder);
      return above.length > 0
        ? [rule('one-way', { path: `^${parent}${folder}/` }, { path: `^${parent}${anyOf(above)}/` })]
        : [];
    }),
  ),
  ...(parent ? [rule('unlisted-folder', {}, { path: `^${parent}(?!${anyOf(layers.flat())}/)[^/]+/` })] : []),
]);

export default {
  forbidden: [
    ...layerRules,
    rule('no-tests-in-the-product', { pathNot: '^test/' }, { path: '^test/' }),
    // An operator's top-level files assemble it from its subfolders.
    rule('one-way', { path: '^functions/([^/]+)/[^/]+/' }, { path: '^functions/($1/)?[^/]+$' }),
    rule('one-way', { path: '^shared/[^/]+/' }, { path: '^(shared/)?[^/]+[.]ts$' }),
    rule(
      'operators-are-independent',
      { path: '^functions/hetzner/' },
      { path: '^functions/(?!hetzner/|karpenter/)' },
    ),
    rule(
      'operators-use-the-public-api',
      { path: '^functions/(?!heartbeat/)[^/]+/' },
      { path: '^(shared|events)/', pathNot: '^shared/(index[.]ts$|util/)' },
    ),
    rule(
      'the-framework-names-no-operator',
      { path: '^(cli|infra|sandbox/testkit)/' },
      { path: '^functions/[^/]+/' },
    ),
    rule('the-forwarder-stays-small', { path: '^forwarder/' }, { path: '^shared/(?!kube/|util/)' }),
  ],
  options: {
    parser: 'swc',
    includeOnly: '^(cli|console|events|forwarder|functions|infra|sandbox|shared|test)/|^[a-z]+[.]ts$',
  },
};
