import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SLOW = [
  'faults',
  'scheduler-judge',
  'aws-deploy',
  'soak',
  'leaving',
  'with-pods',
  'cluster-wide',
  'autoscaling',
  'without-pods',
  'every-kind',
  'safety',
];

/** Vitest guesses from a file's size, and would leave the slowest, which is short, to run alone at the end. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) => {
      const index = SLOW.findIndex((name) => moduleId.endsWith(`/${name}.test.ts`));
      return index < 0 ? SLOW.length : index;
    };
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
