import { lambdaHandler } from '../../../lambda.ts';
import { workspaceProxyOperator } from './reconciler.ts';

export const handler = lambdaHandler(workspaceProxyOperator);
