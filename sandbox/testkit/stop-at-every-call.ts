import pLimit from 'p-limit';
import { messageOf } from '../../shared/util/errors.ts';
import { canonical, sameJson } from '../../shared/util/json.ts';
import { Drive, STEPS, type Rig, type Step } from './converge.ts';
import { FAULTS, injectFaults, type CallSite, type Fault } from './faults.ts';

export interface FaultReport {
  /** Calls that the undisturbed run made, over its three steps. */
  calls: number;
  /** Faults that struck, and the cases that it took. */
  faults: number;
  cases: number;
  /** Runs that did not settle, or ended unlike the undisturbed one. Empty if all is well. */
  problems: string[];
}

export interface FaultOptions {
  /**
   * Whether this fault at this call also gets a fresh case to itself. The default is a stop after each write,
   * which is every state that a stop can leave behind. `() => true` is the exhaustive, slower run.
   */
  alone?: (fault: Fault, site: CallSite) => boolean;
}

/** Which calls of a step a run strikes. It is asked once for each. */
type Strikes = (step: Step, site: CallSite) => boolean;

/**
 * Takes a kind through create, change and remove while its calls fail, and compares the state after each
 * step with an undisturbed run. For each fault, one case is struck at every call in turn, the calls that
 * recovery makes included; further cases are struck at one call a step.
 */
export async function stopAtEveryCall(rig: Rig, options: FaultOptions = {}): Promise<FaultReport> {
  const { alone = (fault, site) => fault === 'stop after' && site.writes } = options;
  const sites: Record<Step, CallSite[]> = { create: [], change: [], remove: [] };
  const undisturbed = await live(rig, 'stop before', (step, site) => (sites[step].push(site), false));

  const runs = FAULTS.flatMap((fault): [Fault, Strikes][] => {
    const chosen = (step: Step): CallSite[] => sites[step].filter((site) => alone(fault, site));
    const length = Math.max(...STEPS.map((step) => chosen(step).length));
    const single =
      (index: number): Strikes =>
      (step, site) =>
        site.name === chosen(step)[index]?.name;
    // The other pass finishes the step, so only the first strike finds work: make it the first write.
    const inTurn: Strikes = (_, site) => fault !== 'stale read' || site.writes;
    return [
      [fault, inTurn],
      ...Array.from({ length }, (_, index): [Fault, Strikes] => [fault, single(index)]),
    ];
  });

  const calls = Object.values(sites).flat().length;
  const report: FaultReport = { calls, faults: 0, cases: runs.length, problems: [] };
  const limit = pLimit(rig.stage.serial ? 1 : 8);
  const check = async (fault: Fault, strikes: Strikes): Promise<void> => {
    const struck: string[] = [];
    const noting: Strikes = (step, site) => strikes(step, site) && struck.push(`${step}: ${site.name}`) > 0;
    const problem = await live(rig, fault, noting).then(
      (states) => difference(undisturbed, states),
      messageOf,
    );
    report.faults += struck.length;
    const where = struck.length > 3 ? `${struck.length} calls in turn` : struck.join(', ');
    if (problem) report.problems.push(`${fault} at ${where}: ${problem}`);
  };
  await Promise.all(runs.map(([fault, strikes]) => limit(check, fault, strikes)));
  return report;
}

/** One life, and the state after each of its steps. */
async function live(rig: Rig, fault: Fault, strikes: Strikes): Promise<unknown[]> {
  const drive = await Drive.prepare(rig);
  const states: unknown[] = [];
  for (const step of STEPS) {
    const asked = new Set<string>();
    let struck = false;
    const choose = (site: CallSite): Fault | undefined => {
      // One fault a round, so that each is recovered from.
      if (struck || asked.has(site.name)) return undefined;
      asked.add(site.name);
      struck = strikes(step, site);
      return struck ? fault : undefined;
    };
    const disturbed = (): boolean => {
      const was = struck;
      struck = false;
      return was;
    };
    await drive.act(step);
    await drive.converge(step, [injectFaults(rig.operator, choose)], disturbed);
    states.push(await drive.state());
  }
  return states;
}

function difference(expected: unknown[], actual: unknown[]): string | undefined {
  const index = expected.findIndex((state, each) => !sameJson(state, actual[each]));
  if (index < 0) return undefined;
  const [wanted, got] = [expected[index], actual[index]].map((state) => JSON.stringify(canonical(state)));
  return `after ${STEPS[index]} the state is ${got}, and undisturbed it is ${wanted}`;
}
