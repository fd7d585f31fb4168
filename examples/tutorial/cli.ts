import { runCli } from 'outboard/cli';
import { websiteOperator } from './website.ts';

await runCli([websiteOperator]);
