export interface Figure {
  name: string;
  value: string;
  /** Empty for a figure that is there for comparison. */
  target: string;
  met: boolean;
}

export interface BenchOptions {
  /** The paths of binaries of the Go Coder operator. */
  peers: string[];
  /** With `--profile`: where the section's child processes should leave their CPU profiles. */
  profileFolder?: string;
}

/** The default export of each file in `sections/`. */
export type Section = (options: BenchOptions) => Promise<Figure[]>;

export const forComparison = (name: string, value: string): Figure => ({
  name,
  value,
  target: '',
  met: true,
});

export const median = (values: number[]): number => percentile(values, 50);

export const percentile = (values: number[], rank: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1] ?? NaN;
