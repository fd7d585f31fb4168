import { SignatureV4 } from '@smithy/signature-v4';
import { STSClient } from '../stage/sts.ts';

/**
 * The bearer token of EKS: a presigned `GetCallerIdentity` address, which the cluster calls to learn our role.
 * Signing calls nothing. EKS accepts it for 15 minutes, and the connection asks for a new one every minute.
 */
export function eksTokenSource(clusterName: string, region: string): () => Promise<string> {
  const { credentials, sha256 } = new STSClient({ region }).config;
  const signer = new SignatureV4({ service: 'sts', region, credentials, sha256, applyChecksum: false });
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  return async () => {
    const { query = {} } = await signer.presign(
      {
        method: 'GET',
        protocol: 'https:',
        hostname,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        // Signed, so that no other cluster accepts the token.
        headers: { host: hostname, 'x-k8s-aws-id': clusterName },
      },
      { expiresIn: 60 },
    );
    const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
    return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${pairs.join('&')}`).toString('base64url')}`;
  };
}
