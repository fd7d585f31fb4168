import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { EffectRunner } from '../../shared/effects/runner.ts';
import { KubeError } from '../../shared/kube/request.ts';
import { Secret } from '../../shared/util/secret.ts';
import { jsonText, printable, shortened } from '../../shared/util/text.ts';

const HOSTILE = 'a\u001b[2J\u009b2J\u0085\u202eb\u2066\u200f\u061c\u2028\u007f';
const RAW = /[^\n -~…]/;

it('prints JSON with no control or direction character, and the same value', () => {
  const value = { [HOSTILE]: [HOSTILE] };

  expect(jsonText(value)).not.toMatch(RAW);
  expect(JSON.parse(jsonText(value))).toEqual(value);
  expect(printable(HOSTILE)).not.toMatch(RAW);
  expect([jsonText('Größe 東京'), printable('Größe 東京')]).toEqual(['"Größe 東京"', 'Größe 東京']);
});

it('logs one short line of plain text, whatever it is given', () => {
  const script = `import { structuredLog } from './shared/util/logger.ts';
    const text = ${JSON.stringify(HOSTILE)} + 'x'.repeat(3_000_000);
    structuredLog().info(text, { changes: [text], count: 7 });`;
  const line = execFileSync(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], {
    env: { ...process.env, POWERTOOLS_LOG_LEVEL: 'INFO' },
  }).toString();

  expect(line).not.toMatch(RAW);
  expect(line.length).toBeLessThan(9000);
  expect(JSON.parse(line)).toMatchObject({ count: 7, changes: [expect.stringContaining('\\u202eb')] });
});

it("cuts a server's refusal, after blanking out a secret that lies across the cut", async () => {
  const runner = new EffectRunner({}, [], { changes: [], retryAfterMs: 0 });
  const token = new Secret('t0ken'.repeat(20));
  const page = (io) => 'x'.repeat(1950) + io.reveal(token) + 'x'.repeat(1_000_000);
  const call = (run) => runner.call({ system: 'dns', target: 'GET /', words: 'read', http: true, run });

  const reply = await call(async (io) => ({ status: 502, body: { message: page(io) } }));
  const error = await call(async (io) => Promise.reject(new Error(page(io)))).catch((thrown) => thrown);

  for (const text of [reply.body.message, error.message]) {
    expect(text).toHaveLength(2000);
    expect(text).not.toContain('t0ken');
  }
  const status = { kind: 'Status', message: 'x'.repeat(1_000_000) };
  expect(new KubeError({ status: 500, body: status }).message).toHaveLength(2000);
});

it('cuts no character in half', () => {
  expect([shortened('ab😀cd', 4), shortened('abcd', 4)]).toEqual(['ab…', 'abcd']);
});
