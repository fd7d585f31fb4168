import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { autoscalerOperator } from './reconciler.ts';

export const handler = lambdaHandler(autoscalerOperator);
