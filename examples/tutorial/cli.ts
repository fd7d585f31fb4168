import { runCli } from 'outboard';
import { websiteOperator } from './website.ts';

await runCli([websiteOperator]);
