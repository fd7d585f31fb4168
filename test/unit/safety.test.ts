import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { SettingsFile } from '../../cli/cluster/settings-file.ts';
import { entryName, readEntry } from '../../shared/safety/pauses.ts';
import { nextRate } from '../../shared/safety/rate-limit.ts';

describe('the pace of a key', () => {
  /** The second at which it is first slowed, for passes at these rates, one for each second. */
  function slowedAt(rates) {
    let [last, started] = [undefined, 0];
    return rates.findIndex(
      (rate, second) => (last = nextRate(last, (started += rate), second * 1000)).slowed,
    );
  }
  const lasting = (seconds, rate) => Array(seconds).fill(rate);

  it.each([
    ['a drain that polls every second for a day', lasting(86_400, 1)],
    ['a burst of 500 edits', [0, ...lasting(10, 50), ...lasting(60, 0)]],
    [
      'an autoscaler that is busy for two minutes in every ten',
      lasting(50, [...lasting(120, 4), ...lasting(480, 0)]).flat(),
    ],
    ['a counter that starts again with a new table', [5000, -5000, 1, 1]],
  ])('leaves alone %s', (_, rates) => expect(slowedAt(rates)).toBe(-1));

  it('slows a loop of 20 passes a second within a minute, and lets go once it has rested', () => {
    expect(slowedAt(lasting(60, 20))).toBe(32);
    expect(nextRate({ started: 0, at: 0, excess: 600, slowed: true }, 1, 310_000).slowed).toBe(false);
  });
});

it('keeps a pause whose note cannot be read', () => {
  for (const scope of [{}, { cluster: 'eu' }, { part: 'kube-bind' }])
    expect(readEntry(entryName(scope), 'written by hand')).toEqual(scope);
});

describe('editing outboard.yaml', () => {
  const folder = mkdtempSync(join(tmpdir(), 'outboard-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'outboard.yaml');
  const after = (text, change) => (
    writeFileSync(path, text),
    change(new SettingsFile(path)),
    readFileSync(path, 'utf8')
  );
  const addEu = (file) => file.set('eu', { operators: { coder: 'active' } });
  const WRITTEN = `# Our fleet
version: 1 # the only one

clusters:
  # Ask before touching
  us: &base
    allowedHosts: ['a.example.com', "b.example.com"]
    kubeconfig: { ssm: /us } # rotated in May

  ap:
    <<: *base
`;

  it('adds to what people wrote, and changes no line of it', () => {
    const section = '  eu:\n    operators:\n      coder: active\n';
    const wide = (text) => text.replace(/^ +/gm, (indent) => indent + indent).replaceAll('\n', '\r\n');

    expect(after(WRITTEN, addEu)).toBe(WRITTEN + section);
    expect(after(wide(WRITTEN), addEu)).toBe(wide(WRITTEN + section));
    expect(after(WRITTEN.replaceAll('\n', '\r'), addEu)).toBe(WRITTEN + section);
    expect(after(WRITTEN + section, (file) => file.remove('eu'))).toBe(WRITTEN);
  });

  it.each([
    '# note',
    '---\n# note\n',
    'clusters: # note\n',
    'clusters: {} # note\n',
    'clusters:\n  # note\n',
    '# note\n{"version": 1}',
    '---\n---\nversion: 1 # note\n---\n',
  ])('keeps the comment in %j', (text) => {
    expect(after(text, addEu)).toContain('# note');
    expect(new SettingsFile(path).config.clusters.eu.operators).toEqual({ coder: 'active' });
  });

  it.each([
    ['removing', (file) => file.remove('us')],
    ['changing', (file) => file.set('us', { disruptionPaused: true })],
  ])('refuses %s a section that another shares', (_, change) => {
    expect(() => after(WRITTEN, change)).toThrow(/is unchanged: .*edit the section of us yourself/);
    expect(readFileSync(path, 'utf8')).toBe(WRITTEN);
  });
});
