import { isKubeStatus, KubeError, type Context, type Reply } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { readyPodOf } from '../common/endpoints.ts';
import type { CoderAddress } from '../common/plane.ts';
import type { PodPort } from '../common/tunnel.ts';
import { UNVERIFIED, type Destination, type DirectAddress, type Trust } from './transport.ts';

export type Address = DirectAddress | (CoderAddress & { trust?: Trust });
export type Attempt = (to: Destination, headers: Record<string, string>) => Promise<Reply>;

const REDIRECTING = 'CODER_REDIRECT_TO_ACCESS_URL';

const targetOf = ({ body }: Reply): string => (typeof body === 'string' ? body : '');

/** The way to one Coder, and what this pass has learned about it. */
export class CoderRoute {
  /** Set once Coder has redirected a call. It then answers only those who use this URL. */
  requiredURL: string | undefined;
  /** The result of the last check of Coder's certificate, if there was one. */
  certificate: { problem?: string } | undefined;
  readonly #context: Context;
  readonly #address: Address;
  #pod: Promise<PodPort | undefined> | undefined;

  constructor(context: Context, address: Address) {
    this.#context = context;
    this.#address = address;
  }

  get place(): string {
    const address = this.#address;
    return 'origin' in address ? address.origin : `${address.namespace}/${address.service}`;
  }

  /**
   * Returns Coder's own answer. A redirect is never followed, so no token goes to another host: the call is
   * repeated to the same Service, in the form that Coder accepts from a reverse proxy.
   */
  async send(words: string, attempt: Attempt): Promise<Reply> {
    const refuse = (problem: string): Error => new OutboardError(`could not ${words}: ${problem}`);
    const known = this.requiredURL;
    let reply = await this.#try(attempt, known, refuse);
    if (!known && reply.status === 307 && targetOf(reply) && 'service' in this.#address) {
      this.requiredURL = targetOf(reply);
      reply = await this.#try(attempt, this.requiredURL, refuse);
    }
    if (isKubeStatus(reply.body)) {
      const advice = this.requiredURL?.startsWith('https:')
        ? `. ${this.#redirectAdvice(this.requiredURL)}`
        : '';
      throw refuse(`Coder was not reached: ${new KubeError(reply).message}${advice}`);
    }
    if (reply.status >= 300 && reply.status < 400)
      throw refuse(this.#redirectAdvice(targetOf(reply) || 'another address'));
    return reply;
  }

  async #try(attempt: Attempt, accessURL: string | undefined, refuse: (problem: string) => Error) {
    const address = this.#address;
    if ('origin' in address) return attempt(address, {});
    const [scheme, host] = accessURL?.split('://') ?? [];
    const headers: Record<string, string> = host ? { 'x-forwarded-host': host } : {};
    const { namespace, service, trust } = address;
    if (!trust) {
      const needsTls = scheme === 'https' && address.scheme !== 'https';
      return attempt(needsTls ? { namespace, service, scheme, port: 443 } : address, headers);
    }

    const pod = await (this.#pod ??= readyPodOf(this.#context, { namespace, service, port: 'https' }));
    if (!pod) throw refuse(`Coder was not reached: Service ${this.place} has no ready pod on its https port`);
    const reply = await attempt({ pod, trust }, headers);
    const problem =
      reply.status === UNVERIFIED
        ? `Coder's certificate is not valid for ${trust.serverName}: ${String(reply.body)}; check spec.tls.operatorAccess of CoderControlPlane ${service}`
        : undefined;
    this.certificate = { problem };
    if (problem) throw refuse(problem);
    return reply;
  }

  #redirectAdvice(target: string): string {
    const fix =
      'origin' in this.#address
        ? 'put that address in spec.bootstrap.coderURL'
        : 'if that address is https, Coder itself must serve TLS on port 443 of its Service (spec.tls.secretNames)';
    return `Coder redirects calls to ${target}; ${fix}, or turn off ${REDIRECTING}`;
  }
}
