import { request } from 'node:http';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { deployments, pods } from '../../../shared/kube/kinds.ts';
import { ApiProxy } from '../../support/api-proxy.ts';
import { launchChromium, serveUi } from '../../support/browser.ts';
import { runCli } from '../../support/cli.ts';
import { POOL } from '../../support/operators/autoscaling.ts';
import { brokenPlane, poolManifests, runWeb, startSite } from '../../support/operators/on-call.ts';
import { podSpecOf } from '../../support/operators/planning.ts';
import { kind } from '../../support/operators/provisioner.ts';
import { Service } from '../../support/service.ts';

const HOSTILE = '<img src=x onerror="document.title=`taken`"><script>alert(1)</script>';
let site, proxy, options, run, ui, browser, page, address, origin;
/** Errors in the page, broken policies, dialogs and requests to another origin. */
const incidents = [];

const expectText = (selector = 'main') => expect.poll(() => page.locator(selector).first().innerText());
const expectSection = (title) => expectText(`section[aria-label="${title}"]`);
const open = (path) => page.goto(origin + path);

beforeAll(async () => {
  site = await startSite();
  proxy = await ApiProxy.start(site.sandbox);
  const { hetzner, settings, sandbox } = site;
  const env = {
    HCLOUD_TOKEN: hetzner.token,
    HCLOUD_ENDPOINT: hetzner.endpoint,
    CLUSTER_NAME: settings.hetzner.clusterName,
  };
  options = { cwd: sandbox.folder, env };
  run = Service.outboard(['run', '--kubeconfig', site.kubeconfig, '--operators', 'coder,hetzner'], options);
  await run.until('it leads', () => run.output.includes('leading'));
  ({ ui, address, origin } = await serve(sandbox.kubeconfig));

  browser = await launchChromium();
  page = await browser.newPage();
  page.on('pageerror', (error) => incidents.push(error.message));
  page.on('dialog', (dialog) => incidents.push(dialog.message()));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && incidents.push(message.text()),
  );
  page.on('request', (sent) => sent.url().startsWith('http://127.0.0.1:') || incidents.push(sent.url()));
});
afterEach(() => expect(incidents).toEqual([]));
afterAll(async () => {
  await Promise.all([browser?.close(), ui?.stop(), run?.stop()]);
  await site?.sandbox.stop();
});

const serve = (kubeconfig) => serveUi(['--kubeconfig', kubeconfig], options);

const statusOf = (path, { method, headers } = {}) =>
  new Promise((resolve, reject) => {
    request(origin + path, { method, headers }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end();
  });

describe('its server', () => {
  it('gives data only for the token, to its own host name, and takes no write', async () => {
    const headers = { authorization: `Bearer ${address.split('=')[1]}` };

    expect(await statusOf('/api/status', { headers })).toBe(200);
    expect(await statusOf('/api/status')).toBe(401);
    expect(await statusOf('/api/status', { headers: { authorization: 'Bearer wrong' } })).toBe(401);
    expect(await statusOf('/api/status', { headers: { ...headers, host: 'example.com' } })).toBe(403);
    expect(await statusOf('/api/status', { headers, method: 'POST' })).toBe(405);
    expect(await statusOf('/api/objects?cluster=../x', { headers })).toBe(400);
    expect((await fetch(origin)).headers.get('content-security-policy')).toContain("default-src 'none'");
  });

  it('says what is wrong with a port', async () => {
    const on = (port) => runCli(['ui', '--kubeconfig', site.kubeconfig, '--port', port], options);

    expect(await on(new URL(origin).port)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('another --port'),
    });
    expect(await on('http')).toMatchObject({ code: 2, stderr: expect.stringContaining('--port must be') });
  });
});

describe('in Chromium', () => {
  it('asks for the token, and then takes it out of the address', async () => {
    await open('/');
    await expectText().toContain('the token is missing');

    await page.goto(address);

    await expectText().toContain('Nothing is waiting to be Ready');
    expect(page.url()).toBe(`${origin}/`);
  });

  it.each([
    ['/clusters/local/nodes', 'No pod is pending.'],
    ['/clusters/local/objects?kind=NodeClaim', 'None matches.'],
    ['/clusters/local/history?q=cx23', /None matches|has done nothing/],
    ['/clusters/local/objects/nodeclaim/none', 'there is no NodeClaim none'],
    ['/clusters/elsewhere/objects', 'this is cluster local, and not elsewhere'],
    ['/nowhere', 'There is no such view.'],
  ])('has words for %s in an empty cluster', async (path, words) => {
    await open(path);

    await expectText().toMatch(words);
  });

  it('shows new trouble first, with no reload, and keeps hostile messages as text', async () => {
    await open('/');
    const spec = { controlPlaneRef: { name: 'coder' }, organizationName: HOSTILE.replaceAll('/', '') };
    await site.admin.applyAll([brokenPlane()]);
    await site.admin.apply(kind, { metadata: { name: 'odd', namespace: 'coder' }, spec });

    await expectSection('Not Ready').toMatch(/coder\/lonely[^]*SecretMissing/);
    await expectSection('Not Ready').toContain('<img src=x onerror=');
    expect(await page.locator('main img, main script').count()).toBe(0);
  });

  it('is searched and followed by keyboard alone', async () => {
    await page.keyboard.press('/');
    await page.keyboard.type('lonely');
    await expectSection('Not Ready').not.toContain('odd');
    expect(page.url()).toBe(`${origin}/?q=lonely`);

    for (let presses = 0; presses < 3; presses++) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');

    await expectSection('Conditions').toMatch(/DatabaseSecretResolved\s+False/);
    await page.goBack();
    expect(await page.getByRole('searchbox').inputValue()).toBe('lonely');
  });

  it("shows an object's conditions, children and passes, and its plan as a diff", async () => {
    const { admin } = site;
    const ci = await admin.apply(kind, {
      metadata: { name: 'ci', namespace: 'coder' },
      spec: { controlPlaneRef: { name: 'coder' } },
    });
    await open('/clusters/local/objects?kind=CoderProvisioner');
    await page.getByRole('link', { name: 'coder/ci' }).click();
    await expectSection('Children').toMatch(/provisioner-ci\s+1 of 1 ready/);
    await expectSection('Passes').toContain('issue key ci');
    await expectSection('Plan').toContain('No changes');

    await runCli(['pause', '--run', '--kubeconfig', site.sandbox.kubeconfig, '--reason', HOSTILE], options);
    await expectText().toContain(HOSTILE);
    await expect.poll(() => run.output).toMatch(/paused/i);
    await admin.patch(
      kind,
      { metadata: { name: 'ci', namespace: ci.metadata.namespace } },
      { spec: { replicas: 3 } },
    );

    await expectSection('Plan').toMatch(/- +replicas: 1\n.*\+ +replicas: 3/);
    expect((await admin.get(deployments, 'provisioner-ci', 'coder')).spec.replicas).toBe(1);
    await runCli(['resume', '--run', '--kubeconfig', site.sandbox.kubeconfig], options);
  });

  it('draws nodes as bars with price and blockers, pending pods beside them, and spend as a chart', async () => {
    const { admin } = site;
    await admin.applyAll(poolManifests('0s'));
    await runWeb(admin, 1);
    await admin.create(pods, {
      metadata: { name: 'huge', namespace: 'default' },
      spec: podSpecOf({ cpu: '900', nodeSelector: { [POOL]: 'workers' } }),
    });
    await expect
      .poll(async () => (await admin.get(deployments, 'web', 'default')).status.readyReplicas)
      .toBe(1);

    await open('/clusters/local/nodes?pool=workers');

    await expectSection('Nodes').toMatch(
      /€0\.\d+\/h paid until \d\d:\d\d UTC[^]*Stays because[^]*do-not-disrupt/,
    );
    await expectSection('Pending pods').toMatch(/default\/huge[^]*Lower the pod's requests/);
    expect(await page.getByRole('progressbar', { name: /^CPU/ }).getAttribute('value')).toBe('1000');
    expect(await page.locator('.chart canvas').count()).toBe(1);
  });

  it('shows the history, with hostile words as text', async () => {
    await open('/history');

    await expectText('table').toMatch(/create a cx\d+ [^]*issue key ci/);
    await expectText('table').toContain(HOSTILE);
  });

  const VIEWS = ['/', '/history', '/clusters/local/objects', '/clusters/local/nodes'];

  it.each([...VIEWS, '/clusters/local/objects/coderprovisioner/ci?namespace=coder'])(
    'fits %s in a narrow window, in light and in dark',
    async (path) => {
      await page.setViewportSize({ width: 380, height: 800 });
      await open(path);
      await page.locator('table').first().waitFor();
      const backgrounds = new Set();

      for (const colorScheme of ['light', 'dark']) {
        await page.emulateMedia({ colorScheme });
        backgrounds.add(await page.evaluate('getComputedStyle(document.body).backgroundColor'));
      }

      expect(backgrounds.size).toBe(2);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(380);
    },
  );

  it('keeps what it last read when the cluster or its own server is lost, and says that it is stale', async ({
    onTestFinished,
  }) => {
    const other = await serve(proxy.kubeconfig());
    onTestFinished(() => other.ui.stop());
    await page.goto(other.address);
    await expectSection('Not Ready').toContain('coder/lonely');

    proxy.intercept = (_, response) => (response.destroy(), true);
    await expectText('[role=alert]').toMatch(/Stale: this was read .* ago/);
    await expectSection('Not Ready').toContain('coder/lonely');
    proxy.intercept = () => false;
    await expect.poll(() => page.getByRole('alert').count()).toBe(0);

    await other.ui.stop();
    await expectText('[role=alert]').toContain('the console does not answer');
  });
});
