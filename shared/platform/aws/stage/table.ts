import {
  DeleteItemCommand,
  GetItemCommand,
  paginateQuery,
  UpdateItemCommand,
  type AttributeValue,
  type DynamoDBClient,
  type QueryCommandInput,
} from '@aws-sdk/client-dynamodb';
import type { Expectation, Item, ItemId, Range, Table } from '../../../effects/table.ts';

type Attributes = Record<string, AttributeValue>;

const encode = (value: string | number): AttributeValue =>
  typeof value === 'number' ? { N: String(value) } : { S: value };

const decode = ({ partition, id, ...fields }: Attributes): Item =>
  Object.fromEntries(Object.entries(fields).map(([name, { S, N }]) => [name, S ?? Number(N)]));

const keyOf = ({ partition, id }: ItemId): Attributes => ({ partition: { S: partition }, id: { S: id } });

export class DynamoTable implements Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  constructor(client: DynamoDBClient, name: string) {
    this.#client = client;
    this.#name = name;
  }

  async get(item: ItemId): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.#name, Key: keyOf(item), ConsistentRead: true });
    const found = (await this.#client.send(command)).Item;
    return found && decode(found);
  }

  async update(item: ItemId, fields: Item, expect?: Expectation): Promise<boolean> {
    // Placeholders throughout: `owner` and `until`, among others, are reserved words.
    const names: Record<string, string> = {};
    const values: Attributes = {};
    const name = (field: string): string => placeIn(names, '#', field);
    const value = (given: string | number): string => placeIn(values, ':', encode(given));

    const assignments = Object.entries(fields).map(([field, given]) => `${name(field)} = ${value(given)}`);
    const condition = expect?.oneOf.map((allowed) =>
      allowed === undefined
        ? `attribute_not_exists(${name(expect.field)})`
        : `${name(expect.field)} = ${value(allowed)}`,
    );
    if (condition?.length === 0) return false;
    const command = new UpdateItemCommand({
      TableName: this.#name,
      Key: keyOf(item),
      UpdateExpression: assignments.length > 0 ? `SET ${assignments.join(', ')}` : undefined,
      ConditionExpression: condition?.join(' OR '),
      ExpressionAttributeNames: unlessEmpty(names),
      ExpressionAttributeValues: unlessEmpty(values),
    });
    try {
      await this.#client.send(command);
      return true;
    } catch (error) {
      if (error instanceof Error && error.name === 'ConditionalCheckFailedException') return false;
      throw error;
    }
  }

  async remove(item: ItemId): Promise<void> {
    await this.#client.send(new DeleteItemCommand({ TableName: this.#name, Key: keyOf(item) }));
  }

  async list(partition: string, range?: Range): Promise<Map<string, Item>> {
    const query: QueryCommandInput = {
      TableName: this.#name,
      KeyConditionExpression: '#partition = :partition',
      ExpressionAttributeNames: { '#partition': 'partition' },
      ExpressionAttributeValues: { ':partition': { S: partition } },
      ConsistentRead: true,
    };
    if (range) {
      query.KeyConditionExpression += ' AND #id BETWEEN :from AND :to';
      Object.assign(query.ExpressionAttributeNames ?? {}, { '#id': 'id' });
      Object.assign(query.ExpressionAttributeValues ?? {}, {
        ':from': { S: range.from },
        ':to': { S: range.to },
      });
      Object.assign(query, { ScanIndexForward: false, Limit: range.limit });
    }
    const items = new Map<string, Item>();
    for await (const { Items = [] } of paginateQuery({ client: this.#client }, query)) {
      for (const item of Items) items.set(item.id?.S ?? '', decode(item));
      if (items.size >= (range?.limit ?? Infinity)) break;
    }
    return new Map([...items].slice(0, range?.limit));
  }
}

function placeIn<T>(placeholders: Record<string, T>, sign: string, content: T): string {
  const placeholder = `${sign}p${Object.keys(placeholders).length}`;
  placeholders[placeholder] = content;
  return placeholder;
}

const unlessEmpty = <T extends object>(record: T): T | undefined =>
  Object.keys(record).length > 0 ? record : undefined;
