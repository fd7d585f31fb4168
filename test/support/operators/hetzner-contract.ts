import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { upstreamPath } from '../upstream.ts';

/** Checks a stand-in's log of calls against Hetzner's API description, and returns what departs from it. */
export function contractChecker() {
  const api = JSON.parse(readFileSync(upstreamPath('hetzner/hcloud-api.json'), 'utf8'), (_, value) =>
    value?.nullable && !value.type ? { anyOf: [{ ...value, nullable: undefined }, { type: 'null' }] } : value,
  );
  const { server, create_server_request: order } = api.components.schemas;
  // Hetzner has removed this field since.
  server.required = server.required.filter((field) => field !== 'datacenter');
  // It takes a key's "ID or name", and Hetzner's own client sends numbers.
  order.properties.ssh_keys.items.type = ['string', 'integer'];
  order.additionalProperties = false;
  const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(
    { components: api.components },
    'api',
  );
  const check = (part, value) => {
    const reference = part?.content?.['application/json']?.schema.$ref;
    return !reference || ajv.validate(`api${reference}`, value) ? [] : [ajv.errorsText()];
  };

  return (calls) =>
    calls.flatMap(({ method, path, query, body, response }) => {
      const operation = api.paths[path.replace('/v1', '').replace(/\d+$/, '{id}')]?.[method.toLowerCase()];
      if (!operation) return [`${method} ${path} is not in the API`];
      const reply = operation.responses[response.status >= 400 ? '4xx' : response.status];
      const known = (operation.parameters ?? []).map(({ name }) => name);
      return [
        ...[...query.keys()]
          .filter((name) => !known.includes(name))
          .map((name) => `unknown parameter ${name}`),
        ...check(operation.requestBody, body),
        ...(reply ? check(reply, response.body) : [`unexpected status ${response.status}`]),
      ].map((problem) => `${method} ${path}: ${problem}`);
    });
}
