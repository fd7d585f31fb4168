import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/**
 * Cuts this process and its children off from the user's cluster, AWS account and Hetzner project.
 * Returns what removes its scratch folder.
 */
export function isolateEnvironment() {
  for (const name of Object.keys(process.env)) {
    if (/^(AWS_|HCLOUD_|KUBERNETES_|CLUSTER_NAME$|POD_NAMESPACE$)/.test(name)) delete process.env[name];
  }
  const scratch = mkdtempSync(join(tmpdir(), 'outboard-test-'));
  Object.assign(process.env, {
    KUBECONFIG: join(scratch, 'no-kubeconfig'),
    XDG_STATE_HOME: scratch,
    AWS_CONFIG_FILE: join(scratch, 'no-aws-config'),
    AWS_SHARED_CREDENTIALS_FILE: join(scratch, 'no-aws-credentials'),
    AWS_ACCESS_KEY_ID: 'dummy',
    AWS_SECRET_ACCESS_KEY: 'dummy',
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    HCLOUD_ENDPOINT: 'http://127.0.0.1:1',
    DOCKER_HOST: 'tcp://127.0.0.1:1',
  });
  return () => rmSync(scratch, { recursive: true, force: true });
}
