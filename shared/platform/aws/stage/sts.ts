// A lazy import of the client itself would keep every one of its commands in the bundle.
export { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
