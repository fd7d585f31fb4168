import type { IamStatement } from '../../shared/operator/descriptor.ts';
import type { JsonObject } from '../../shared/util/json.ts';

export interface Resource {
  Type: string;
  Properties: JsonObject;
  DependsOn?: string[];
  DeletionPolicy?: string;
  UpdateReplacePolicy?: string;
}
export type Resources = Record<string, Resource>;

export interface Statement extends IamStatement {
  Principal?: JsonObject;
}

/** `dns-record`, `Queue` gives `DnsRecordQueue`. */
export const logicalId = (...words: string[]): string =>
  words.join('-').replace(/(?:^|-)(\w)/g, (_, first: string) => first.toUpperCase());

/** Cluster names are the user's, and `a-1` must not get the id of `a1`. */
export const clusterId = (cluster: string, suffix: string): string =>
  `Cluster${cluster.replaceAll('-', 'D')}${suffix}`;

export const arnOf = (id: string) => ({ 'Fn::GetAtt': [id, 'Arn'] });

/** An ARN in the stack's own account. */
export const arn = (service: string, resource: string, region = '${AWS::Region}') => ({
  'Fn::Sub': `arn:\${AWS::Partition}:${service}:${region}:\${AWS::AccountId}:${resource}`,
});

export const allowing = (statements: readonly Statement[]) => ({
  Version: '2012-10-17',
  Statement: statements.map((statement) => ({ Effect: 'Allow', ...statement })),
});

export const merge = (parts: readonly Resources[]): Resources =>
  Object.fromEntries(parts.flatMap(Object.entries));

export const inline = (statements: readonly Statement[]) => [
  { PolicyName: 'outboard', PolicyDocument: allowing(statements) },
];

export const exported = (Name: string, Description: string, Value: unknown) => ({
  Description,
  Value,
  Export: { Name },
});
