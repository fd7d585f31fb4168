export { lambdaHandler } from './shared/platform/aws/lambda/handler.ts';
