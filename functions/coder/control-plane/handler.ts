import { lambdaHandler } from '../../../shared/aws/lambda.ts';
import { controlPlaneOperator } from './reconciler.ts';

export const handler = lambdaHandler(controlPlaneOperator);
