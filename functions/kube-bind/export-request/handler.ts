import { lambdaHandler } from '../../../lambda.ts';
import { exportRequestOperator } from './reconciler.ts';

export const handler = lambdaHandler(exportRequestOperator);
