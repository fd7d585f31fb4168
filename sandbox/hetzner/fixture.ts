import { HOUR, timestamp } from '../../shared/duration.ts';
import type { Fields } from '../../shared/json.ts';
import type { Document } from '../admin.ts';
import type { Sandbox } from '../sandbox.ts';
import { StandInMachines } from './machines.ts';
import { NETWORK_ID, type Project } from './project.ts';
import { StandInHetzner } from './server.ts';

const running = new WeakMap<Sandbox, ReturnType<typeof startHetzner>>();

/** The sandbox's one stand-in Hetzner, which all scenes and scenarios share. */
export function supplyHetzner(sandbox: Sandbox): ReturnType<typeof startHetzner> {
  const supplied = running.get(sandbox) ?? startHetzner(sandbox);
  running.set(sandbox, supplied);
  return supplied;
}

/**
 * Starts a stand-in Hetzner whose servers join this sandbox, at once unless `project.bootMs` is set.
 * `settings` and `credentials` point Outboard at it.
 */
export async function startHetzner(sandbox: Sandbox, clusterName = 'sandbox') {
  const hetzner = await new StandInHetzner().start();
  const machines = new StandInMachines(sandbox.admin, hetzner.project);
  machines.start();
  sandbox.onStop(() => {
    machines.stop();
    hetzner.stop();
  });
  const token = { env: 'STAND_IN_HCLOUD_TOKEN' };
  // A project of its own, so that two stand-ins never share a budget or a catalogue.
  const project = `stand-in-${hetzner.port}`;
  return {
    hetzner,
    project: hetzner.project,
    machines,
    settings: { hetzner: { token, endpoint: hetzner.endpoint, clusterName, project } },
    credentials: { [token.env]: hetzner.token },
  };
}

/** A class that the stand-in finds nothing wrong with. */
export const classManifest = (name: string, spec: Fields = {}): Document => ({
  apiVersion: 'karpenter.hetzner.cloud/v1',
  kind: 'HCloudNodeClass',
  metadata: { name },
  spec: {
    locations: ['nbg1', 'fsn1'],
    imageSelector: { family: 'ubuntu', version: '24.04' },
    networkID: NETWORK_ID,
    ...spec,
  },
});

export const classReference = (name: string) => ({
  group: 'karpenter.hetzner.cloud',
  kind: 'HCloudNodeClass',
  name,
});

export const claimManifest = (
  name: string,
  className: string,
  spec: Fields = {},
  metadata = {},
): Document => ({
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodeClaim',
  metadata: { name, ...metadata },
  spec: { nodeClassRef: classReference(className), requirements: [], ...spec },
});

/** Puts a server in the project behind Outboard's back, as old as `ageMs`. */
export function plantServer(project: Project, name: string, labels: Record<string, string>, ageMs = HOUR) {
  const order = {
    name,
    labels,
    server_type: 'cx23',
    image: '2404',
    location: 'nbg1',
    networks: [NETWORK_ID],
  };
  const { server } = project.createServer(order);
  server.created = timestamp(project.now() - ageMs);
  return server;
}

/** The labels that a launch gives a server. */
export const launchLabels = (claim: string, cluster = 'sandbox'): Record<string, string> => ({
  'karpenter.sh/managed-by': 'karpenter',
  'karpenter.sh/cluster': cluster,
  'karpenter.sh/nodeclaim': claim,
});
