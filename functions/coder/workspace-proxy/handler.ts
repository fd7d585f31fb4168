import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { workspaceProxyOperator } from './reconciler.ts';

export const handler = lambdaHandler(workspaceProxyOperator);
