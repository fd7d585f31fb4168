import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { instanceHaOperator } from './reconciler.ts';

export const handler = lambdaHandler(instanceHaOperator);
