import { conditionsOf } from '../operator/status.ts';
import { sameJson, type JsonObject } from '../util/json.ts';

/** Our changes (`base` to `ours`) laid over what someone else has written since. Conditions merge by type. */
export function rebaseStatus(base: JsonObject, ours: JsonObject, theirs: JsonObject): JsonObject {
  const merged = threeWay(base, ours, theirs);
  const byType = (status: JsonObject) =>
    Object.fromEntries(conditionsOf(status).map((each) => [each.type, each]));
  if (sameJson(base.conditions, theirs.conditions)) return merged;
  const conditions = Object.values(threeWay(byType(base), byType(ours), byType(theirs))).filter(Boolean);
  return { ...merged, conditions: conditions.length > 0 ? conditions : undefined };
}

function threeWay(base: JsonObject, ours: JsonObject, theirs: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(ours), ...Object.keys(theirs)]);
  return Object.fromEntries(
    [...keys].map((key) => [key, sameJson(base[key], ours[key]) ? theirs[key] : ours[key]]),
  );
}
