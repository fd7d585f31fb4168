import { lambdaHandler } from '../../../lambda.ts';
import { serviceNamespaceOperator } from './reconciler.ts';

export const handler = lambdaHandler(serviceNamespaceOperator);
