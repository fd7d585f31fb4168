import type { Fields } from '../shared/json.ts';

/** A function's entry in `serverless.yml`. */
export interface FunctionEntry extends Fields {
  handler: string;
  /** Intervals by sweep name. */
  sweeps?: Record<string, string>;
}

/** The part of Serverless that the plugin uses. It ships no types. */
export interface Serverless {
  serviceDir: string;
  processedInput: { commands: string[] };
  service: {
    functions: Record<string, FunctionEntry>;
    resources?: { Resources?: Fields; Outputs?: Fields };
  };
  classes: { Error: new (message: string) => Error };
  configSchemaHandler: { defineFunctionProperties(provider: 'aws', schema: Fields): void };
  getProvider(name: 'aws'): {
    getStage(): string;
    getRegion(): string;
    getAccountInfo(): Promise<{ accountId: string; partition: string }>;
    getAwsSdkV3Config(): Promise<Fields>;
  };
}

export interface Options {
  function?: string;
  param?: string[];
}

export interface Utilities {
  log: { notice(message: string): void; warning(message: string): void };
}
