import { lambdaHandler } from '../../../lambda.ts';
import { requestOperator } from './reconciler.ts';

export const handler = lambdaHandler(requestOperator);
