import { lambdaHandler } from '../../../lambda.ts';
import { sweepOperator } from './operator.ts';

export const handler = lambdaHandler(sweepOperator);
