import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { declarations } from '../../../functions/declarations.ts';
import { EmulatedStage } from '../../support/aws/emulated-stage.ts';
import { callerOf, denied, holderOf } from '../../support/aws/iam.ts';
import { Project, resourcesOf } from '../../support/aws/project.ts';
import { resolveTemplate } from '../../support/aws/template.ts';
import { startCli } from '../../support/cli.ts';
import { askAsOnCall, brokenPlane, OPERATORS, startSite } from '../../support/operators/on-call.ts';

const project = new Project();
const stage = new EmulatedStage(project, 'seen');
let site, forwarder;

const outboard = (...args) => project.outboard(...args, '--stage', 'seen');
const sweep = (name) => stage.fire(name, declarations.find((each) => each.name === name).sweeps[0].name);

beforeAll(async () => {
  site = await startSite();
  const hetzner = { ...site.settings.hetzner, token: { ssm: '/hetzner' } };
  project.configure({
    clusters: { eu: { kubeconfig: { ssm: '/clusters/eu' }, operators: OPERATORS, hetzner } },
  });
  await stage.deploy('operator');
  for (const [Name, Value] of Object.entries({
    '/clusters/eu': site.kubeconfigText,
    '/hetzner': site.hetzner.token,
  }))
    await new SSMClient({}).send(
      new PutParameterCommand({ Name, Value, Type: 'SecureString', Tier: 'Advanced' }),
    );
  await stage.poll();
  const flags = ['--cluster', 'eu', '--bus', stage.deployment.names.bus, '--kubeconfig', site.kubeconfig];
  forwarder = startCli(['forward', ...flags, '--operators', 'coder,hetzner'], {
    env: { ...project.env, AWS_ACCESS_KEY_ID: 'forwarder' },
  });
}, 480_000);
afterAll(async () => {
  forwarder?.child.kill();
  await Promise.all([site?.sandbox.stop(), stage.stop()]);
  project.remove();
});

describe('a stage on moto, asked with no kubeconfig', () => {
  askAsOnCall(() => ({ ...site, outboard, sweep }));

  it('serves the console, which reads live objects through the functions', async ({ onTestFinished }) => {
    const ui = startCli(['ui', '--stage', 'seen'], { cwd: project.folder, env: project.env });
    onTestFinished(() => ui.child.kill());
    await expect.poll(() => ui.output.stdout).toContain('#token=');
    const [, origin, token] = /(http:\S+)\/#token=(\S+)/.exec(ui.output.stdout);
    const read = async (view) =>
      (await fetch(`${origin}/api/${view}`, { headers: { authorization: `Bearer ${token}` } })).json();
    const ci = 'cluster=eu&kind=coderprovisioner&namespace=coder&name=ci';

    expect(await read('status')).toMatchObject({ clusters: [{ name: 'eu', forwarder: 'live' }] });
    expect((await read(`object?${ci}`)).children).toContainEqual(
      expect.objectContaining({ kind: 'Deployment' }),
    );
    expect((await read(`plan?${ci}`)).lines.join('\n')).toContain('No changes');
    expect(await read('capacity?cluster=eu')).toMatchObject([{ usage: { pools: [{ name: 'workers' }] } }]);
  });

  it('publishes the series that the alarm on objects that are not Ready reads', async () => {
    const alarm = Object.values(resourcesOf(project.template, 'CloudWatch::Alarm')).find(({ AlarmName }) =>
      AlarmName.endsWith('not-ready-objects'),
    );
    const [plane] = await site.admin.applyAll([brokenPlane()]);
    const since = {
      type: 'Ready',
      status: 'False',
      reason: 'Old',
      message: '',
      lastTransitionTime: '2026-01-01T00:00:00Z',
    };
    await site.admin.patchStatus(await site.admin.kindOf(plane), plane, { conditions: [since] });
    await expect.poll(async () => (await outboard('status', '--check')).code, { interval: 1000 }).toBe(1);

    await stage.fire('heartbeat', 'silence');

    await expect
      .poll(() => stage.lambda.logs.findLast((line) => alarm.MetricName in line))
      .toMatchObject({
        [alarm.MetricName]: 1,
        _aws: { CloudWatchMetrics: [{ Namespace: alarm.Namespace }] },
      });
  });

  it('has made only calls that the policy of each caller allows', async () => {
    const { names } = stage.deployment;
    const identities = resolveTemplate(project.template, { stack: 'outboard-seen' });
    const roleOf = (name) =>
      identities.find((each) => each.name === names.role(name) && each.type.startsWith('IAM'));
    const callers = [
      ['operator', holderOf('operate-policy.json')],
      ...stage.functions.map((name) => [names.function(name), callerOf(roleOf(name))]),
    ];

    for (const [key, caller] of callers) {
      const requests = stage.recorder.requestsBy(key);
      expect.soft(requests, key).not.toEqual([]);
      expect.soft(await denied(caller, requests), key).toEqual([]);
    }
  });
});
