import { declareKind, defineOperator, fields, namespacedKind, wrapHttp, type LoosePassOf } from 'outboard';
import * as z from 'zod';

const declaration = declareKind({
  name: 'dns-record',
  family: 'dns',
  description: 'An A record at a DNS provider.',
  kind: namespacedKind('example.com/v1', 'DnsRecord'),
  spec: z.object({
    address: fields.withRules(z.ipv4().max(15), {
      rule: "!self.startsWith('127.')",
      message: 'must not be loopback',
    }),
  }),
  finalizer: 'example.com/dns-record',
  settings: z.object({ url: z.url().default('https://dns.example.com/v1') }),
  credentials: { token: "the DNS provider's API token" },
});

function recordOf(pass: LoosePassOf<typeof declaration>) {
  const { name, namespace } = pass.object.metadata;
  const api = wrapHttp(pass, pass.settings.dns.url, { credential: 'token' });
  return { api, path: ['records', `${name}.${namespace}.${pass.cluster}`] };
}

export const dnsRecord = defineOperator(declaration, {
  async reconcile(pass) {
    const { api, path } = recordOf(pass);
    const { address } = pass.object.spec;
    const { body } = await api('GET', path, { allow: [404] });
    if (z.object({ address: z.literal(address) }).safeParse(body).success) return;
    await api('PUT', path, { body: { address }, words: `point ${path[1]} at ${address}` });
  },
  async finalize(pass) {
    const { api, path } = recordOf(pass);
    await api('DELETE', path, { allow: [404] });
  },
});
