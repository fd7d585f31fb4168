import { HOUR, MINUTE } from '../../../shared/util/duration.ts';
import { seededRandom } from '../../support/random.ts';

// A trace is a list of changes in the order of time: `{ atMs, app, cpu, memory }` with either `replicas`, to scale a
// Deployment, or `runsMs`, to start a Job. Jobs ask not to be disrupted, as is usual.

export const WEEK_MS = 7 * 24 * HOUR;

const every = (stepMs, fromMs = 0) =>
  Array.from({ length: Math.ceil((WEEK_MS - fromMs) / stepMs) }, (_, index) => fromMs + index * stepMs);

const SIZES = [
  ['250m', '512Mi'],
  ['500m', '1Gi'],
  ['1', '1Gi'],
  ['1', '3Gi'],
  ['1500m', '2Gi'],
  ['2', '4Gi'],
];

function appsOf(random, count) {
  return Array.from({ length: count }, (_, index) => {
    const [cpu, memory] = random.pick(SIZES);
    return { app: `app-${index}`, cpu, memory };
  });
}

/** Four Deployments that follow the day, from a quarter of their peak, with 10% of noise. Scaled every 5 minutes. */
function web(random) {
  return appsOf(random, 4).flatMap((app) => {
    const peak = random.between(8, 24);
    return every(5 * MINUTE).map((atMs) => {
      const load = 0.625 - 0.375 * Math.cos((2 * Math.PI * (atMs - 3 * HOUR)) / (24 * HOUR));
      return { ...app, atMs, replicas: Math.ceil((peak * load * random.between(90, 110)) / 100) };
    });
  });
}

/** Pipelines of 2 to 12 jobs of 3 to 20 minutes: two an hour on working days, and one in five hours otherwise. */
function ci(random) {
  const apps = appsOf(random, 5);
  return every(MINUTE).flatMap((atMs) => {
    const hour = (atMs / HOUR) % 24;
    const isWorking = atMs < 5 * 24 * HOUR && hour >= 8 && hour < 18;
    const jobs = random.chance(isWorking ? 1 / 30 : 1 / 300) ? random.between(2, 12) : 0;
    return Array.from({ length: jobs }, () => ({
      ...random.pick(apps),
      atMs,
      runsMs: random.between(3, 20) * MINUTE,
    }));
  });
}

/** Six schedules, from each quarter of an hour to daily, beside one small Deployment. */
function cron(random) {
  const periods = [15, 30, 60, 60, 360, 1440];
  const jobs = appsOf(random, periods.length).flatMap((app, index) => {
    const [length, runsMs] = [random.between(1, 4), random.between(2, 10) * MINUTE];
    const times = every(periods[index] * MINUTE, random.between(0, periods[index] - 1) * MINUTE);
    return times.flatMap((atMs) => Array.from({ length }, () => ({ ...app, atMs, runsMs })));
  });
  return [{ app: 'base', cpu: '500m', memory: '512Mi', atMs: 0, replicas: 2 }, ...jobs];
}

/** Eight Deployments, one of which gains a replica about every three hours. */
function growth(random) {
  const apps = appsOf(random, 8).map((app) => ({ ...app, atMs: 0, replicas: 1 }));
  const start = structuredClone(apps);
  const steps = every(MINUTE).flatMap((atMs) => {
    const app = random.chance(1 / 180) && random.pick(apps);
    return app ? [{ ...app, atMs, replicas: ++app.replicas }] : [];
  });
  return [...start, ...steps];
}

const TRACES = { 'a daily web cycle': web, 'CI bursts': ci, 'cron jobs': cron, 'slow growth': growth };
export const TRACE_NAMES = Object.keys(TRACES);

export const traceOf = (name, seed = 0) =>
  TRACES[name](seededRandom(`${name} ${seed}`)).sort((a, b) => a.atMs - b.atMs);
