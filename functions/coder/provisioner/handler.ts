import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { provisionerOperator } from './reconciler.ts';

export const handler = lambdaHandler(provisionerOperator);
