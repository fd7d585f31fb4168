import { lambdaHandler } from '../../../lambda.ts';
import { provisionerOperator } from './reconciler.ts';

export const handler = lambdaHandler(provisionerOperator);
