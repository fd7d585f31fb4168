// Handlers in a clone may import it from this path. New ones use `outboard/lambda`.
export { lambdaHandler } from '../platform/aws/lambda/handler.ts';
