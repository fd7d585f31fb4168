import { lambdaHandler } from '../../../lambda.ts';
import { controlPlaneOperator } from './reconciler.ts';

export const handler = lambdaHandler(controlPlaneOperator);
