import { randomUUID } from 'node:crypto';
import type { PassMiddleware } from '../../../controller/pass.ts';
import { recordingText } from '../../../recording/format.ts';
import { pathOf, recordingTo } from '../../../recording/recorder.ts';
import type { Deployment } from '../stage/deployment.ts';

/** A pass that used all its time leaves its invocation two seconds, and the lease must still be released. */
const UPLOAD_MS = 1200;

/** Saves failed passes, and all those of an annotated object, in the stage's bucket. */
export const recordingToBucket = (deployment: Deployment): PassMiddleware =>
  recordingTo({
    keeps: 'failed or annotated',
    save(recording) {
      const key = `${[recording.function, ...pathOf(recording)].join('/')}-${randomUUID().slice(0, 8)}.json`;
      const abortSignal = AbortSignal.timeout(UPLOAD_MS);
      const upload = async (): Promise<string> => {
        const [{ putJson }, bucket] = await Promise.all([import('./s3.ts'), deployment.recordingsBucket()]);
        await putJson(deployment, { bucket, key, text: recordingText(recording) }, abortSignal);
        return `s3://${bucket}/${key}`;
      };
      return new Promise((resolve, reject) => {
        abortSignal.addEventListener('abort', () => reject(new Error(`S3 took more than ${UPLOAD_MS} ms`)));
        upload().then(resolve, reject);
      });
    },
  });
