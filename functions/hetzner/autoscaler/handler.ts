import { lambdaHandler } from '../../../lambda.ts';
import { autoscalerOperator } from './operator.ts';

export const handler = lambdaHandler(autoscalerOperator);
