import { lambdaHandler } from '../../../lambda.ts';
import { instanceHaOperator } from './reconciler.ts';

export const handler = lambdaHandler(instanceHaOperator);
