import { describe, expect, it } from 'vitest';
import { descriptors } from '../../functions/descriptors.ts';
import { parseConfig } from '../../shared/config/load.ts';
import { modeOf, sweepIntervalMs } from '../../shared/config/lookup.ts';
import { decodeText } from '../../shared/util/files.ts';

const parse = (text) => parseConfig(text, 'outboard.yaml', descriptors);
const FILE =
  'version: 1\nsweeps:\n  resync: 30m\nclusters:\n  prod:\n    operators:\n      coder: observe\n      hetzner: off\n  lab:\n';

it('reads modes and intervals, and gives an empty section its defaults', () => {
  const config = parse(FILE);

  expect(['coder', 'hetzner', 'instanceha'].map((family) => modeOf(config.clusters.prod, family))).toEqual([
    'observe',
    'off',
    'off',
  ]);
  expect(modeOf(config.clusters.lab, 'coder')).toBe('active');
  expect(sweepIntervalMs(config, { name: 'resync', everyMs: 1 })).toBe(1_800_000);
  expect(parse('# nothing yet\n').clusters).toEqual({});
});

it.each([
  ['a byte-order mark and CRLF', Buffer.from(`\ufeff${FILE.replaceAll('\n', '\r\n')}`)],
  ['UTF-16 from PowerShell', Buffer.from(`\ufeff${FILE}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le').swap16()],
  ['CR line ends after a comment', Buffer.from(`# settings\n${FILE}`.replaceAll('\n', '\r'))],
  ['empty documents', Buffer.from(`---\n${FILE}---\n`)],
])('reads a file with %s', (_, bytes) => {
  expect(parse(decodeText(bytes, 'outboard.yaml'))).toEqual(parse(FILE));
});

describe('a mistake', () => {
  it.each([
    ['clusters:\n  prod:\n    operatrs: {}\n', /^outboard.yaml:3: clusters.prod: .*"operatrs"/],
    ['clusters:\n  prod:\n    operators:\n      codr: active\n', /:4: .*no "codr"; choose from coder/],
    [
      'clusters:\n  prod:\n    operators:\n      coder: on\n',
      /:4: clusters.prod.operators.coder: .*"active"/,
    ],
    ['clusters:\n  Prod: {}\n', /:2: clusters.Prod: a cluster name is/],
    ['sweeps:\n  resync: 60\n', /:2: sweeps.resync: must be a duration with a unit/],
    ['sweeps:\n  resync: 90s\n', /whole number of minutes/],
    [
      'clusters:\n  a: {hetzner: {clusterName: x}}\n  b: {hetzner: {clusterName: x}}\n',
      /:3: .*delete the other's servers/,
    ],
    ['version: 2\n', /:1: version: must be 1/],
    ['clusters:\n\tprod: {}\n', /^outboard.yaml:2: Tabs/],
    ['version: 1\n---\nversion: 1\n', /:3: a second document/],
  ])('%j is named with its line', (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  it('that puts a secret in the file is refused without repeating it', () => {
    expect(() => parse('clusters:\n  prod:\n    kubeconfig: hunter2\n')).toThrow(
      /^(?!.*hunter2).*must be a reference, not a value/,
    );
  });
});
