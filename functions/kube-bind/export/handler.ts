import { lambdaHandler } from '../../../lambda.ts';
import { exportOperator } from './reconciler.ts';

export const handler = lambdaHandler(exportOperator);
