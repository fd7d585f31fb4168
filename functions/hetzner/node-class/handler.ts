import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { nodeClassOperator } from './reconciler.ts';

export const handler = lambdaHandler(nodeClassOperator);
