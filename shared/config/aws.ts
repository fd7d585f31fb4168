import * as z from 'zod';
import { secretReference, section } from './fields.ts';

const LOG_RETENTION_DAYS = [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1827, 3653];

const positive = z.int().positive();
const httpsUrl = z.string().regex(/^https:\/\/[^\s*?#]+$/, 'must be an https:// address');
const ids = (prefix: string) => z.array(z.string().startsWith(prefix)).min(1);

/** `thresholds` are the defaults of the alarms that operators add. */
export const awsSettingsWith = (thresholds: Record<string, number>) =>
  z.strictObject({
    /** The most invocations of each function at once. The floor is Lambda's. */
    concurrency: z.int().min(2).max(1000).default(10),
    /** Operators to deploy although no cluster uses them yet, so that the first which does needs no deploy. */
    operators: z.array(z.string()).optional(),
    logRetentionDays: z.literal(LOG_RETENTION_DAYS).default(30),
    archiveDays: positive.default(7),
    recordingDays: positive.default(14),
    /** CloudWatch bills each combination of labels, so by default only what alarms and the dashboard read. */
    metrics: z.enum(['essential', 'all']).default('essential'),
    /** Customer-managed keys that encrypt the stored credentials. */
    kmsKeys: z.array(z.string().startsWith('arn:')).default([]),
    vpc: z.strictObject({ subnetIds: ids('subnet-'), securityGroupIds: ids('sg-') }).optional(),
    alarms: section(
      z.strictObject({
        email: z.email().optional(),
        invocationsPerHour: positive.default(20_000),
        ...Object.fromEntries(
          Object.entries(thresholds).map(([name, value]) => [name, positive.default(value)]),
        ),
      }),
    ),
  });
export type AwsSettings = z.infer<ReturnType<typeof awsSettingsWith>>;

const NOT_AN_ACCOUNT = 'must be an account ID of 12 digits, in quotes';

const eks = z.strictObject({
  name: z.string().regex(/^[0-9A-Za-z][\w-]*$/, "must be the cluster's name in EKS, not its ARN"),
  /** The deployment's own, when left out. */
  region: z.string().optional(),
  /** Set only if the cluster is in another account than the deployment. */
  account: z
    .string(NOT_AN_ACCOUNT)
    .regex(/^\d{12}$/, NOT_AN_ACCOUNT)
    .optional(),
  server: httpsUrl,
  /** It is stored as a secret, because it may hold a password. */
  proxyUrl: secretReference.optional(),
  /** Base64, as in a kubeconfig. It is not a secret. */
  certificateAuthorityData: z.base64(),
});
export type EksAccess = z.infer<typeof eks>;

const forwarder = z
  .strictObject({
    signIn: z.enum(['pod-identity', 'web-identity', 'keys']).optional(),
    /** The cluster's service account issuer, registered in IAM as an OIDC provider. IRSA is this too. */
    issuer: httpsUrl.optional(),
    namespace: z.string().min(1).optional(),
    serviceAccount: z.string().min(1).optional(),
    /** The stack that holds its role or user. The first release knew only the stage's. */
    stack: z.enum(['own', 'stage']).optional(),
    /** The repository of its image, for the chart. */
    image: z
      .string()
      .regex(/^[\w.:/-]+\/[\w.-]+$|^[\w.-]+$/, 'must be a repository, with no tag')
      .optional(),
    /** False leaves it out of the fleet's alarm on silence. */
    alarm: z.boolean().optional(),
  })
  .refine(({ signIn, issuer }) => signIn !== 'web-identity' || issuer, {
    path: ['issuer'],
    error: 'web-identity needs the address of the service account issuer',
  });

const access = z.object({
  eks: eks.optional(),
  kubeconfig: secretReference.optional(),
  /** By operator, in place of `kubeconfig`, so that each holds only its own permissions in the cluster. */
  kubeconfigs: z.record(z.string(), secretReference).optional(),
  forwarder: forwarder.optional(),
});
export type Access = z.infer<typeof access>;

/**
 * The fields of a cluster's section that say how the functions reach the cluster, and how its forwarder reaches the
 * bus.
 */
export const accessFields = access.shape;
