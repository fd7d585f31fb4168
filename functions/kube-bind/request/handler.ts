import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { requestOperator } from './reconciler.ts';

export const handler = lambdaHandler(requestOperator);
