import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { nodePoolOperator } from './reconciler.ts';

export const handler = lambdaHandler(nodePoolOperator);
