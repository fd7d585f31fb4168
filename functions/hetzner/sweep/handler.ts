import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { sweepOperator } from './reconciler.ts';

export const handler = lambdaHandler(sweepOperator);
