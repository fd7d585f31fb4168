import { lambdaHandler } from '../../../lambda.ts';
import { clusterBindingOperator } from './reconciler.ts';

export const handler = lambdaHandler(clusterBindingOperator);
