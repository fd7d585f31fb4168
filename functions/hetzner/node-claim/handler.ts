import { lambdaHandler } from '../../../lambda.ts';
import { nodeClaimOperator } from './operator.ts';

export const handler = lambdaHandler(nodeClaimOperator);
