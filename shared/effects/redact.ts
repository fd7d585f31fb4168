import { isJsonObject, mapLeaves, type JsonObject } from '../util/json.ts';
import { Secret } from '../util/secret.ts';
import type { Io } from './operation.ts';

/** `kubectl apply` copies the whole object here, values included. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const SECRET_WORDS =
  'passw|secret|token|credential|licen[cs]e|dsn|connection.url|(?<![a-z])(key|psk|pass)(?![a-z])';
const SECRET_NAME = new RegExp(`(${SECRET_WORDS})(?!.*[_-](path|file)$)`, 'i');
const SECRET_FLAG = new RegExp(`^--?[\\w-]*(${SECRET_WORDS})[\\w-]*(=|$)`, 'i');
const CREDENTIALS_IN_TEXT = /:\/\/[^/\s]*:[^/\s]*@|password=/i;

/**
 * Turns the secret values of an object from the API server into handles, in place: a Secret's data,
 * `userData`, and environment values and arguments that look secret by their name or content.
 */
export function redact(object: unknown, isSecret: boolean): void {
  if (!isJsonObject(object)) return;
  if (isJsonObject(object.metadata) && isJsonObject(object.metadata.annotations)) {
    delete object.metadata.annotations[LAST_APPLIED];
  }
  if (isSecret && isJsonObject(object.data)) {
    for (const [key, value] of Object.entries(object.data)) {
      object.data[key] = new Secret(Buffer.from(typeof value === 'string' ? value : '', 'base64'));
    }
  }
  redactWithin(object.spec);
}

function redactWithin(value: unknown): void {
  if (Array.isArray(value)) value.forEach(redactWithin);
  if (!isJsonObject(value)) return;
  for (const key in value) {
    const field = value[key];
    if (key === 'userData' && typeof field === 'string') value[key] = new Secret(field);
    else if (!Array.isArray(field)) redactWithin(field);
    else if (key === 'env' || key === 'extraEnv') field.filter(isJsonObject).forEach(redactVariable);
    else if (key === 'args' || key === 'extraArgs' || key === 'command')
      value[key] = field.map(redactArgument);
    else redactWithin(field);
  }
}

function redactVariable(variable: JsonObject): void {
  const { name, value } = variable;
  if (typeof value !== 'string' || !value) return;
  if (SECRET_NAME.test(String(name)) || CREDENTIALS_IN_TEXT.test(value)) variable.value = new Secret(value);
}

function redactArgument(argument: unknown, index: number, all: unknown[]): unknown {
  if (typeof argument !== 'string') return argument;
  const previous = all[index - 1];
  const followsFlag = typeof previous === 'string' && SECRET_FLAG.exec(previous)?.[0].endsWith('=') === false;
  const isSecret = SECRET_FLAG.exec(argument)?.[0].endsWith('=') || CREDENTIALS_IN_TEXT.test(argument);
  return isSecret || (followsFlag && !argument.startsWith('-')) ? new Secret(argument) : argument;
}

/** A request body with its handles replaced by their values: base64 under `data`, as a Secret wants. */
export const expose = (body: unknown, io: Pick<Io, 'reveal'>): unknown =>
  mapLeaves(body, (leaf, path) =>
    leaf instanceof Secret ? io.reveal(leaf, path[0] === 'data' ? 'base64' : 'utf8') : leaf,
  );
