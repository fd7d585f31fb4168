import { lambdaHandler } from '../../../lambda.ts';
import { nodePoolOperator } from './operator.ts';

export const handler = lambdaHandler(nodePoolOperator);
