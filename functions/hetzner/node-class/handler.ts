import { lambdaHandler } from '../../../lambda.ts';
import { nodeClassOperator } from './reconciler.ts';

export const handler = lambdaHandler(nodeClassOperator);
