import { lambdaHandler } from '../../shared/aws/lambda.ts';
import { websiteOperator } from './website.ts';

export const handler = lambdaHandler(websiteOperator);
