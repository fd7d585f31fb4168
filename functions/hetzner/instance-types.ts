import type { Context } from '../../shared/runtime/context.ts';
import { together } from '../../shared/runtime/stop.ts';
import { Hetzner } from './api/client.ts';
import type { ServerType } from './api/schemas.ts';
import { learnedFor, offeringKey, serverTypesOf, shortagesOf } from './catalogue.ts';
import type { NodeClass } from './kinds.ts';
import * as key from './labels.ts';
import { parseResources, subtractResources, type Resources } from './quantity.ts';
import type { Labels } from './requirements.ts';

const GIB = 2 ** 30;
const HOURS_IN_A_MONTH = 730;
const FAMILIES = ['cax', 'cpx', 'ccx', 'cx'];

/** A server type in one location. */
export interface Offering {
  zone: string;
  /** Zone, region and capacity type. */
  labels: Labels;
  /** Net, per hour. */
  price: number;
  /** Whether it can be bought now. One that cannot stays listed, so that running nodes keep their price. */
  available: boolean;
}

export interface InstanceType {
  name: string;
  /** As Hetzner spells it: `x86` or `arm`. */
  architecture: string;
  /** Those that do not depend on the offering. */
  labels: Labels;
  capacity: Resources;
  allocatable: Resources;
  /** In the order of the class's locations. */
  offerings: Offering[];
}

/** All that decides what a class can launch, beside the catalogue. What is left out restricts nothing. */
export interface Supply {
  nowMs: number;
  reserve: Resources;
  locations?: readonly string[];
  /** Those that have an image. */
  architectures?: readonly string[];
  soldOutUntilMs?: Readonly<Record<string, number>>;
  learned?: Readonly<Record<string, Resources>>;
}

/** What this class can launch now. It calls Hetzner once in six hours, and otherwise reads the cache. */
export async function instanceTypesFor(
  context: Context,
  nodeClass: NodeClass,
  hetzner = new Hetzner(context, 'urgent'),
): Promise<InstanceType[]> {
  const [serverTypes, { soldOutUntilMs }, learned] = await together([
    serverTypesOf(hetzner),
    shortagesOf(context),
    learnedFor(context, nodeClass),
  ]);
  return instanceTypesOf(serverTypes, {
    nowMs: context.now(),
    reserve: parseResources(context.settings.hetzner.reserve),
    locations: nodeClass.spec.locations,
    architectures: (nodeClass.status?.resolvedImages ?? []).map(({ architecture }) => architecture),
    soldOutUntilMs,
    learned,
  });
}

export const instanceTypesOf = (serverTypes: readonly ServerType[], supply: Supply): InstanceType[] =>
  serverTypes.map((type) => instanceTypeOf(type, supply)).filter(({ offerings }) => offerings.length > 0);

export function instanceTypeOf(type: ServerType, supply: Supply): InstanceType {
  const { name, architecture } = type;
  const capacity = {
    cpu: type.cores * 1000,
    memory: Math.trunc(type.memory * GIB),
    'ephemeral-storage': Math.trunc(type.disk * GIB),
    pods: 110,
  };
  const zones = new Set(supply.locations ?? type.prices.map(({ location }) => location));
  return {
    name,
    architecture,
    labels: {
      [key.INSTANCE_TYPE]: name,
      [key.ARCH]: architecture === 'arm' ? 'arm64' : 'amd64',
      [key.OS]: 'linux',
      [key.CAPACITY_TYPE]: key.ON_DEMAND,
      [key.CPU_TYPE]: type.cpu_type,
      [key.SERVER_FAMILY]: FAMILIES.find((each) => name.startsWith(each)) ?? /^\D+/.exec(name)?.[0] ?? name,
    },
    capacity,
    allocatable: { ...subtractResources(capacity, supply.reserve), ...supply.learned?.[name] },
    offerings: [...zones].flatMap((zone) => offeringOf(type, zone, supply) ?? []),
  };
}

export const zoneLabels = (zone: string): Labels => ({
  [key.ZONE]: zone,
  [key.REGION]: zone,
  [key.CAPACITY_TYPE]: key.ON_DEMAND,
});

/** Undefined where the type is not sold. */
export function hourlyPriceOf(type: ServerType, zone: string | undefined): number | undefined {
  const listed = type.prices.find(({ location }) => location === zone);
  if (!listed) return undefined;
  const prices = [Number(listed.price_hourly?.net), Number(listed.price_monthly?.net) / HOURS_IN_A_MONTH];
  return prices.find((each) => each > 0) ?? 0;
}

function offeringOf(type: ServerType, zone: string, supply: Supply): Offering | undefined {
  const price = hourlyPriceOf(type, zone);
  if (price === undefined) return undefined;
  const place = type.locations.find(({ name }) => name === zone);
  const retired = Date.parse(place?.deprecation?.unavailable_after ?? '') <= supply.nowMs;
  const sold = price > 0 && place !== undefined && place.available !== false && !retired;
  const soldOut = (supply.soldOutUntilMs?.[offeringKey(type.name, zone)] ?? 0) > supply.nowMs;
  const hasImage = supply.architectures?.includes(type.architecture) ?? true;
  return { zone, labels: zoneLabels(zone), price, available: sold && hasImage && !soldOut };
}
