export { lambdaHandler, lambdaHandlerNamed } from './shared/platform/aws/lambda/handler.ts';
