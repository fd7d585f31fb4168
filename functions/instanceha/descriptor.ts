import { describeOperator } from '../../shared/index.ts';
import { instanceHa } from './instanceha/declaration.ts';
import { instanceHaFromEnvironment, instanceHaSettings } from './settings.ts';

export const descriptor = describeOperator({
  name: 'instanceha',
  declarations: [instanceHa],
  load: async () => (await import('./operators.ts')).operators,
  // No `upstreamLeases`: upstream shares its Lease with controllers that we do not replace.
  settings: { schema: instanceHaSettings, fromEnvironment: instanceHaFromEnvironment },
});
