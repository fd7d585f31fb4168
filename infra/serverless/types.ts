import type { JsonObject } from '../../shared/util/json.ts';
import type { Template } from '../stack/limits.ts';

/** A function's entry in `serverless.yml`. */
export interface FunctionEntry extends JsonObject {
  handler?: string;
  /** Intervals by sweep name. */
  sweeps?: Record<string, string>;
}

/** The part of Serverless that the plugin uses. It ships no types. */
export interface Serverless {
  serviceDir: string;
  processedInput: { commands: string[] };
  service: {
    service: string;
    provider: JsonObject & { compiledCloudFormationTemplate: Template };
    functions: Record<string, FunctionEntry>;
    resources?: { Resources?: JsonObject; Outputs?: JsonObject };
  };
  classes: { Error: new (message: string) => Error };
  configSchemaHandler: { defineFunctionProperties(provider: 'aws', schema: JsonObject): void };
  getProvider(name: 'aws'): {
    getStage(): string;
    getRegion(): string;
    getAwsSdkV3Config(): Promise<JsonObject>;
    getAccountInfo(): Promise<{ accountId: string; partition: string }>;
  };
}

export interface Options {
  function?: string;
  package?: string;
  param?: string[];
}

export interface Utilities {
  log: { notice(message: string): void; warning(message: string): void };
}
