import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { freePort } from '../../../sandbox/control-plane/daemon.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { askAsOnCall, brokenPlane, OPERATORS, startSite } from '../../support/operators/on-call.ts';
import { Service } from '../../support/service.ts';

let site, run, options, port;

const outboard = (...args) => runCli([...args, '--kubeconfig', site.sandbox.kubeconfig], options);

async function start(more = {}) {
  const clusters = { local: { ...site.settings, operators: OPERATORS, ...more } };
  writeFileSync(join(site.sandbox.folder, 'outboard.yaml'), stringify({ clusters }));
  const flags = ['--kubeconfig', site.kubeconfig, '--health-address', `127.0.0.1:${port}`];
  run = Service.outboard(['run', ...flags], options);
  await run.until('it leads', () => run.output.includes('leading'));
}

beforeAll(async () => {
  [site, port] = await Promise.all([startSite(), freePort()]);
  options = { cwd: site.sandbox.folder, env: { ...site.credentials, NO_COLOR: '1' } };
  await start();
});
afterAll(async () => {
  await run?.stop();
  await site?.sandbox.stop();
});

describe('a cluster that `outboard run` drives, with no AWS', () => {
  askAsOnCall(() => ({ ...site, outboard, pauseFlags: ['--run'] }));

  it('passes `doctor`, which says so when nothing drives it any more', async () => {
    expect(await outboard('doctor')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('checks passed'),
    });

    await run.stop();

    const [doctor, status] = await Promise.all([outboard('doctor'), outboard('status', '--check')]);
    expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(/FAIL.*does not hold its Lease/) });
    expect(status).toMatchObject({ code: 1, stdout: expect.stringContaining('1 cluster is silent') });
  });

  it('keeps its history in the cluster, where another machine can read it', async () => {
    const env = { ...options.env, XDG_STATE_HOME: join(site.sandbox.folder, 'elsewhere') };

    const { stdout } = await runCli(['history', '--kubeconfig', site.sandbox.kubeconfig], { env });

    expect(stdout).toMatch(/create a cx\d+ [^]*issue key ci/);
  });

  it('tells Prometheus and `status --watch` of an object that has not been Ready for the set time', async ({
    onTestFinished,
  }) => {
    const watch = startCli(['status', '--watch', '--kubeconfig', site.sandbox.kubeconfig], options);
    onTestFinished(() => watch.child.kill());
    await site.admin.applyAll([brokenPlane()]);
    await start({ notReadyAfter: '1s' });

    const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    await expect.poll(scrape, { timeout: 90_000 }).toMatch(/^outboard_not_ready_objects 1$/m);
    expect(await scrape()).toMatch(/^outboard_object_not_ready_seconds\{.*name="lonely".*SecretMissing/m);
    await expect.poll(() => watch.output.stdout).toMatch(/not been Ready|NOT READY/);
  });
});
