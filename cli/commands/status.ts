import { fleetOf, withFleetOptions, type FleetOptions } from '../fleet/fleet.ts';
import { statusLines } from '../fleet/status-text.ts';
import { readStatus } from '../fleet/status.ts';
import { withExamples, type Define } from '../input/command.ts';
import { jsonText } from '../../shared/util/text.ts';

export const define: Define = (command) => {
  withFleetOptions(withExamples(command, 'outboard status --stage prod --region eu-central-1')).action(
    async (options: FleetOptions) => {
      const status = await readStatus(fleetOf(options), Date.now());
      console.log(options.output === 'json' ? jsonText(status) : statusLines(status).join('\n'));
    },
  );
};
