import { secrets } from '../../shared/kube/kinds.ts';
import type { Pod } from '../kubelet.ts';
import { StandInPortForward } from '../port-forward.ts';
import type { Sandbox } from '../sandbox.ts';
import { Postgres, type Login } from './postgres.ts';
import { StandInCoder } from './server.ts';
import { migrate, roleOf } from './tables.ts';

const runsPostgres = (pod: Pod | undefined): boolean =>
  /^postgres(:|$)/.test(pod?.spec?.containers[0]?.image ?? '');

/** `namespace/name` of the control plane that a pod belongs to. */
function planeOf(pod: Pod | undefined): string | undefined {
  const { labels = {}, namespace } = pod?.metadata ?? {};
  const isCoder = labels['app.kubernetes.io/name'] === 'coder-control-plane';
  return isCoder ? `${namespace}/${labels['app.kubernetes.io/instance']}` : undefined;
}

const running = new WeakMap<Sandbox, Promise<StandInImages>>();

/**
 * Gives pods what their images would. A `postgres` pod leads to the sandbox's real PostgreSQL. A control
 * plane's pod migrates the database in its URL, then leads to an unlicensed stand-in Coder that looks
 * session tokens up there. It goes by the pods alone, and writes nothing to the cluster.
 */
export class StandInImages {
  readonly postgres: Postgres;
  readonly portForward: StandInPortForward;
  readonly #sandbox: Sandbox;
  readonly #coders = new Map<string, Promise<StandInCoder>>();

  private constructor(sandbox: Sandbox, postgres: Postgres, portForward: StandInPortForward) {
    this.#sandbox = sandbox;
    this.postgres = postgres;
    this.portForward = portForward;
    sandbox.kubelet.onStart((pod) => this.#start(pod));
    sandbox.network.route(async (ip, port) => {
      const pod = sandbox.kubelet.podAt(ip);
      if (runsPostgres(pod) && port === 5432) return postgres.port;
      return port === 8080 ? (await this.#coders.get(planeOf(pod) ?? ''))?.port : undefined;
    });
  }

  /** One per sandbox, however often it is asked for. */
  static start(sandbox: Sandbox, progress?: (line: string) => void): Promise<StandInImages> {
    const boot = async () =>
      new StandInImages(
        sandbox,
        await Postgres.start(sandbox, progress),
        await StandInPortForward.start(sandbox),
      );
    const images = running.get(sandbox) ?? boot();
    running.set(sandbox, images);
    return images;
  }

  /** The Coder of a control plane, whether or not a pod has started yet. It outlives the pods, as its data would. */
  coderOf(namespace: string, name: string): Promise<StandInCoder> {
    return this.#coderAt(`${namespace}/${name}`);
  }

  #coderAt(plane: string): Promise<StandInCoder> {
    const known = this.#coders.get(plane);
    if (known) return known;
    const coder = new StandInCoder();
    coder.features = { external_provisioner_daemons: 'not_entitled' };
    this.#sandbox.onStop(() => coder.stop());
    const started = coder.start();
    this.#coders.set(plane, started);
    return started;
  }

  async #start(pod: Pod): Promise<void> {
    if (runsPostgres(pod)) {
      const {
        POSTGRES_USER: user = '',
        POSTGRES_PASSWORD: password = '',
        POSTGRES_DB = user,
      } = await this.#environmentOf(pod);
      return this.postgres.provide({ user, password, database: POSTGRES_DB });
    }
    const plane = planeOf(pod);
    if (!plane) return;
    const coder = await this.#coderAt(plane);
    const url = (await this.#environmentOf(pod)).CODER_PG_CONNECTION_URL;
    if (!url) return;
    // Whatever host the URL names, only the sandbox's own server is dialled.
    const { username, password, pathname } = new URL(url);
    const login: Login = {
      user: username,
      password: decodeURIComponent(password),
      database: pathname.slice(1),
    };
    await migrate(this.postgres, login);
    coder.lookUpToken = (token) => roleOf(this.postgres, login, token);
  }

  /** Values and Secrets only. A missing Secret throws, which keeps the pod Pending. */
  async #environmentOf({ metadata, spec }: Pod): Promise<Record<string, string | undefined>> {
    const read = async (name = ''): Promise<Record<string, string>> => {
      const secret = await this.#sandbox.admin.get(secrets, name, metadata.namespace);
      if (!secret) throw new Error(`Secret ${name} does not exist`);
      const entries = Object.entries(secret.data ?? {});
      return Object.fromEntries(
        entries.map(([key, value]) => [key, Buffer.from(String(value), 'base64').toString()]),
      );
    };
    const { env = [], envFrom = [] } = spec?.containers[0] ?? {};
    const all: Record<string, string | undefined> = {};
    for (const { prefix = '', secretRef } of envFrom) {
      for (const [key, value] of Object.entries(secretRef ? await read(secretRef.name) : {}))
        all[prefix + key] = value;
    }
    for (const { name, value = '', valueFrom } of env) {
      const ref = (valueFrom as { secretKeyRef?: { name: string; key: string } } | undefined)?.secretKeyRef;
      all[name] = ref
        ? (await read(ref.name))[ref.key]
        : String(value).replace(/\$\((\w+)\)/g, (whole, other: string) => all[other] ?? whole);
    }
    return all;
  }
}
