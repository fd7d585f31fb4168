/** The SDK would wait for ever on a silent socket. With these it tries again. */
export const TIMEOUTS = { connectionTimeout: 3000, requestTimeout: 5000, throwOnRequestTimeout: true };

/** For a client that reads one thing: an ARN names its region, and a plain name is in our own. */
export const clientConfigFor = (nameOrArn: string) => ({
  requestHandler: TIMEOUTS,
  ...(nameOrArn.startsWith('arn:') && { region: nameOrArn.split(':')[3] }),
});
