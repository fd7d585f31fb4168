import { subtractResources, type Resources } from '../../../shared/index.ts';
import * as key from '../../karpenter/apis/labels.ts';
import type { Labels } from '../../karpenter/apis/requirements.ts';
import type { Instance, InstanceType, Offering } from '../../karpenter/cloud/provider.ts';
import type { ServerType } from '../api/schemas.ts';
import { CPU_TYPE, SERVER_FAMILY } from './profile.ts';

const GIB = 2 ** 30;
const HOURS_IN_A_MONTH = 730;
const FAMILIES = ['cax', 'cpx', 'ccx', 'cx'];

/** All that decides what a class can launch, beside the catalogue. What is left out restricts nothing. */
export interface Supply {
  nowMs: number;
  reserve: Resources;
  locations?: readonly string[];
  /** Those that have an image. */
  architectures?: readonly string[];
  /** By architecture: the smallest disk that holds the image. */
  leastDiskGB?: Readonly<Record<string, number | undefined>>;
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
    labels: {
      [key.INSTANCE_TYPE]: name,
      [key.ARCH]: architecture === 'arm' ? 'arm64' : 'amd64',
      [key.OS]: 'linux',
      [key.CAPACITY_TYPE]: key.ON_DEMAND,
      [CPU_TYPE]: type.cpu_type,
      [SERVER_FAMILY]: FAMILIES.find((each) => name.startsWith(each)) ?? /^\D+/.exec(name)?.[0] ?? name,
    },
    capacity,
    allocatable: subtractResources(capacity, supply.reserve),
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

export function rateOf(type: ServerType, zone: string | undefined): Instance['rate'] {
  const price = hourlyPriceOf(type, zone);
  const monthlyPrice =
    Number(type.prices.find(({ location }) => location === zone)?.price_monthly?.net) || undefined;
  return price === undefined ? undefined : { price, monthlyPrice };
}

function offeringOf(type: ServerType, zone: string, supply: Supply): Offering | undefined {
  const rate = rateOf(type, zone);
  if (!rate) return undefined;
  const place = type.locations.find(({ name }) => name === zone);
  const retired = Date.parse(place?.deprecation?.unavailable_after ?? '') <= supply.nowMs;
  const sold = rate.price > 0 && place !== undefined && place.available !== false && !retired;
  const hasImage = supply.architectures?.includes(type.architecture) ?? true;
  const holdsImage = type.disk >= (supply.leastDiskGB?.[type.architecture] ?? 0);
  return { zone, labels: zoneLabels(zone), ...rate, available: sold && hasImage && holdsImage };
}
