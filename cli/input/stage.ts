import type { Command } from 'commander';
import { DEFAULT_REGION, DEFAULT_STAGE } from '../../shared/platform/aws/stage/names.ts';

/** The flags behind `new Deployment(options)`. */
export const withStage = (command: Command): Command =>
  command
    .option('--stage <name>', `the deployed stage (default: OUTBOARD_STAGE, then ${DEFAULT_STAGE})`)
    .option('--region <name>', `its AWS region (default: AWS_REGION, then ${DEFAULT_REGION})`);
