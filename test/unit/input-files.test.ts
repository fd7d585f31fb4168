import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { readDocuments } from '../../cli/input/documents.ts';
import { eventsIn } from '../../cli/input/event-files.ts';
import { recipientsOf } from '../../cli/input/event-routes.ts';
import { readManifests } from '../../cli/input/manifest-files.ts';
import { parseTarget } from '../../cli/input/targets.ts';
import { provisioner } from '../../functions/coder/provisioner/declaration.ts';
import { namespacedKind } from '../../shared/kube/types.ts';
import { parseYaml } from '../../shared/util/yaml.ts';
import { InputError } from '../../shared/util/errors.ts';

const kind = namespacedKind('example.com/v1', 'Website');
const website = { ...provisioner, name: 'website', kind, shortNames: ['site'] };
const folder = mkdtempSync(join(tmpdir(), 'outboard-input-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content, name = 'file') {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
const utf16 = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const pretty = (value) => JSON.stringify(value, null, '\t');
const refusal = async (reading) => {
  const error = await reading.then(
    () => undefined,
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(InputError);
  return error.message.replace(`${folder}/`, '');
};

describe('manifests', () => {
  const [a, b] = ['a', 'b'].map((name) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name },
    data: { city: 'Köln' },
  }));
  const both = `${stringify(a)}---\n${stringify(b)}`;
  const read = async (content) => (await readManifests([saved(content)])).map(({ value }) => value);

  it.each([
    ['several documents', both],
    [
      'a List',
      stringify({ apiVersion: 'v1', kind: 'List', items: [a, b], metadata: { resourceVersion: '' } }),
    ],
    [
      'a typed list',
      pretty({
        apiVersion: 'v1',
        kind: 'ConfigMapList',
        items: [a, b].map(({ metadata, data }) => ({ metadata, data })),
      }),
    ],
    ['a byte-order mark', `\ufeff${both}`],
    ['files joined with their marks', `\ufeff${stringify(a)}\ufeff---\n${stringify(b)}`],
    ['CRLF', both.replaceAll('\n', '\r\n')],
    ['UTF-16 from PowerShell', utf16(both)],
    ['empty documents and comments', `---\n# one\n---\n${both}---\n\n---\n# the end`],
    ['JSON objects in a row', pretty(a) + pretty(b)],
    ['JSON and YAML documents', `${pretty(a)}\n---\n${stringify(b)}`],
  ])('reads %s', async (_, content) => {
    expect(await read(content)).toEqual([a, b]);
  });

  it('reads scalars as kubectl does', async () => {
    const [{ spec }] = await read(
      `${stringify(a)}spec: { mode: 0644, on1: yes, day: 2024-01-02, ports: 22:22 }`,
    );

    expect(spec).toEqual({ mode: 420, on1: true, day: '2024-01-02', ports: '22:22' });
  });

  it.each([
    ['bad indentation', 'kind: A\nmetadata:\n  name: a\n name: b\n', /^file:4: /],
    ['a missing kind', `${both}---\napiVersion: v1\nmetadata: { name: c }\n`, /^file:15: kind: is missing$/],
    [
      'a number as a label',
      stringify({ ...a, metadata: { name: 'a', labels: { v: 1 } } }),
      /^file:6: .*put it in quotes$/,
    ],
    [
      'a bad item of a JSON list',
      pretty({ kind: 'List', items: [a, 7] }),
      /^file:14: not a Kubernetes object/,
    ],
    ['JSON that was cut short', pretty(a).slice(0, 40), /^file:3: /],
    ['nothing', '# empty\n---\n', /^file: holds no object$/],
    ['an alias of itself', 'kind: &a [*a]', /^file:1: an alias refers to/],
  ])('names the line and the cause of %s', async (_, content, message) => {
    expect(await refusal(read(content))).toMatch(message);
  });

  it('refuses an alias bomb', async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);

    expect(await refusal(read(['a0: &a0 [x]', ...levels].join('\n')))).toMatch(
      /^file:1: Excessive alias count/,
    );
  });

  const many = (count, item) => Array.from({ length: count }, (_, index) => item(index)).join('');

  it.each([
    ['50 MiB of YAML', () => 'a: b\n'.repeat(10_500_000), /^file: more than 16 MiB of YAML; split/],
    [
      'one huge YAML document',
      () => `kind: [${'a,'.repeat(900_000)}]`,
      /^file:1: this YAML document has more/,
    ],
    [
      'a text of millions of lines',
      () => `a: |\n${' x\n'.repeat(5_000_000)}`,
      /^file:1: this YAML document has more/,
    ],
    ['deep YAML', () => `a: 1\nkind: ${'['.repeat(100_000)}`, /^file:2: nested more than 200 levels/],
    ['deep block YAML', () => `${'- '.repeat(100_000)}a`, /^file:1: nested more than 200 levels/],
    ['deep JSON', () => `\n${'{"a":'.repeat(100_000)}`, /^file:2: nested more than 200 levels/],
    [
      'depth by aliases',
      () =>
        `a0: &a0 x\n${many(3, (n) => `a${n + 1}: &a${n + 1} ${'['.repeat(90)}*a${n}${']'.repeat(90)}\n`)}`,
      /^file:1: nested more than 200 levels/,
    ],
    [
      'a long text under many aliases',
      () => `a: &a ${'x'.repeat(200_000)}\nb: [${'*a,'.repeat(900)}]`,
      /^file:1: its aliases expand to more than 64 MiB/,
    ],
    ['too many JSON values', () => `[${'{},'.repeat(2_000_000)}{}]`, /^file:1: more than 3,000,000 values/],
    ['too many documents', () => '{}\n'.repeat(100_001), /^file:100001: more than 100,000 documents/],
    [
      'long JSON that is cut short',
      () => `\n{"a": "${'x'.repeat(2_000_000)}`,
      /^file:2: the JSON that starts/,
    ],
    [
      'a key that a large map has twice',
      () => `${many(50_000, (n) => `k${n}: v\n`)}k7: v`,
      /^file:50001: Map keys/,
    ],
  ])('refuses %s, and names the file', async (_, content, message) => {
    expect(await refusal(read(content()))).toMatch(message);
  });

  it('refuses a file over 64 MiB', async () => {
    truncateSync(saved('', 'huge'), 64 * 1024 * 1024 + 1);

    expect(await refusal(readManifests([join(folder, 'huge')]))).toMatch(/^huge: larger than 64 MiB/);
  });
});

describe('events', () => {
  const [a, b] = ['a', 'b'].map((name) => ({
    source: 'outboard.cluster.eu',
    'detail-type': 'ObjectChanged',
    detail: {
      schemaVersion: 1,
      apiVersion: 'coder.com/v1alpha1',
      kind: 'CoderProvisioner',
      namespace: 'x',
      name,
    },
  }));
  const json = JSON.stringify;
  const read = async (content) => eventsIn(await readDocuments(saved(content)));

  it.each([
    ['an array', pretty([a, b])],
    ['JSON Lines', `${json(a)}\r\n\r\n${json(b)}\r\n`],
    ['a Lambda envelope', pretty({ Records: [a, b].map((each) => ({ messageId: '1', body: json(each) })) })],
    [
      'two outputs of aws sqs receive-message',
      utf16([a, b].map((each) => pretty({ Messages: [{ Body: json(each) }] })).join('\n')),
    ],
    ['the same as YAML', stringify({ Messages: [a, b].map((each) => ({ Body: json(each) })) })],
    ['bodies picked with --query', json([json(a), json(b)])],
    [
      'entries for put-events',
      json(
        [a, b].map((each) => ({
          Source: each.source,
          DetailType: each['detail-type'],
          Detail: json(each.detail),
        })),
      ),
    ],
    ['log events', json({ events: [a, b].map((each) => ({ timestamp: 1, message: json(each) })) })],
    ['comments and a trailing comma', `// saved\n[${json(a)},\n${json(b)},\n]`],
  ])('reads %s', async (_, content) => {
    expect((await read(content)).map(({ message }) => message)).toEqual([a, b]);
  });

  it.each([
    ['a broken line', `${json(a)}\n${json(b).slice(0, 30)}\n${json(a)}`, /^file:2: /],
    [
      'a newer event',
      `${json(a)}\n${json({ ...b, detail: { ...b.detail, schemaVersion: 2 } })}`,
      /^file:2: .*unknown schema version/,
    ],
    [
      'a body that is not JSON',
      pretty({ Records: [{ body: json(a) }, { body: 'hello' }] }),
      /^file:7: body does not hold JSON/,
    ],
    ['a manifest', 'apiVersion: v1\nkind: Pod', /^file:1: .*use `outboard plan -f`/],
  ])('names the line and the cause of %s', async (_, content, message) => {
    expect(await refusal(read(content))).toMatch(message);
  });

  it('sends a timer to the function of its queue, at once', async () => {
    const timer = { schemaVersion: 1, key: { cluster: 'eu', namespace: 'x', name: 'a' }, at: 9e12, after: 4 };
    const eventSourceARN = 'arn:aws:sqs:us-east-1:123456789012:outboard-prod-website-dead';

    const [event] = await read(json({ Records: [{ body: json(timer), eventSourceARN }] }));

    expect(event.message).toEqual({ schemaVersion: 1, key: timer.key });
    expect(recipientsOf(event, [provisioner, website])).toEqual([website]);
  });
});

describe('kinds', () => {
  it.each([
    'Website/a',
    'WEBSITES/a',
    'site/a',
    'site a',
    'websites.example.com/a',
    'Website.v1.example.com/a',
  ])('can be named as in %s', (words) => {
    expect(parseTarget(words.split(' '), [provisioner, website])).toEqual({
      declaration: website,
      name: 'a',
    });
  });

  it.each([
    ['pod/a', 'choose from CoderProvisioner, Website'],
    ['site/ns/a', 'its namespace with -n'],
    ['site/', 'is not KIND/NAME'],
  ])('refuses %s', (word, fix) => {
    expect(() => parseTarget([word], [provisioner, website])).toThrow(fix);
  });
});

it.each([
  ['a code fence', '```yaml\nversion: 1\nclusters: {}\n```\n', 'Markdown code fence'],
  ['a non-breaking space', 'version:\u00a01\nclusters: {}\n', 'non-breaking space'],
])('names %s in pasted YAML', (_, text, cause) => {
  expect(() => parseYaml(text, 'pasted.yaml')).toThrow(new RegExp(`^pasted.yaml:1: .*${cause}`));
});
