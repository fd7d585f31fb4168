import { lambdaHandler } from 'outboard/lambda';
import { websiteOperator } from './website.ts';

export const handler = lambdaHandler(websiteOperator);
