import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { nodeClaimOperator } from './reconciler.ts';

export const handler = lambdaHandler(nodeClaimOperator);
