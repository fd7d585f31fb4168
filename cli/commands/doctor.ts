import colors from 'picocolors';
import { Doctor, type Finding } from '../fleet/doctor.ts';
import { fleetOf, withFleetOptions, type FleetOptions } from '../fleet/fleet.ts';
import { EXIT, withExamples, type Define } from '../input/command.ts';
import { printable } from '../output/terminal.ts';

export const define: Define = (command) => {
  withFleetOptions(withExamples(command, 'outboard doctor --stage prod --region eu-central-1')).action(
    async (options: FleetOptions) => {
      const checks = await new Doctor(fleetOf(options)).examine();
      const healthy = checks.every(({ problem }) => !problem);
      console.log(
        options.output === 'json' ? JSON.stringify({ healthy, checks }, null, 2) : lines(checks).join('\n'),
      );
      if (!healthy) process.exitCode = EXIT.failure;
    },
  );
};

/** For each subject, one line for all that passed and one for each failure. */
function lines(checks: readonly Finding[]): string[] {
  const report = [...new Set(checks.map(({ subject }) => subject))].flatMap((subject) => {
    const own = checks.filter((check) => check.subject === subject);
    const passed = own.filter(({ problem }) => !problem).map(({ name }) => name);
    return [
      ...(passed.length > 0
        ? [`${colors.green('ok')}    ${printable(`${subject}: ${passed.join(', ')}`)}`]
        : []),
      ...own.flatMap(({ name, problem }) =>
        problem ? [`${colors.red('FAIL')}  ${printable(`${subject}: ${name}: ${problem}`)}`] : [],
      ),
    ];
  });
  const failed = checks.filter(({ problem }) => problem).length;
  return [
    ...report,
    '',
    failed > 0 ? `${failed} of ${checks.length} checks failed.` : `All ${checks.length} checks passed.`,
  ];
}
