import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { declarations } from '../../functions/declarations.ts';
import { chartFiles, GENERATED } from '../../infra/manifests/chart-files.ts';
import packageJson from '../../package.json' with { type: 'json' };

it("has the declarations' CRDs and rules in the chart", () => {
  const wanted = chartFiles(declarations);
  const names = new Set([...Object.keys(wanted), ...readdirSync(GENERATED)]);
  const stale = [...names].filter((name) => readFileSync(join(GENERATED, name), 'utf8') !== wanted[name]);

  expect(stale, 'run `npm run chart`').toEqual([]);
});

it("gives the chart the package's version, which is the image's tag", () => {
  const { version } = packageJson;

  expect(parse(readFileSync('infra/chart/Chart.yaml', 'utf8'))).toMatchObject({
    version,
    appVersion: version,
  });
});
