// Shaped like Hetzner's catalogue. The prices are examples, and as there they do not grow in step with size.

const EUROPE = ['fsn1', 'nbg1', 'hel1'];
const LOCATIONS = [...EUROPE, 'ash'];

/** Name, cores, GB of memory, GB of disk, net price an hour, locations. */
const TYPES: [string, number, number, number, number, string[]][] = [
  ['ccx13', 2, 8, 80, 0.02, LOCATIONS],
  ['ccx23', 4, 16, 160, 0.0392, LOCATIONS],
  ['ccx33', 8, 32, 240, 0.0777, LOCATIONS],
  ['cpx22', 2, 4, 80, 0.0104, LOCATIONS],
  ['cpx32', 4, 8, 160, 0.0176, LOCATIONS],
  ['cpx42', 8, 16, 320, 0.0322, LOCATIONS],
  ['cax11', 2, 4, 40, 0.0061, EUROPE],
  ['cax21', 4, 8, 80, 0.0105, EUROPE],
  ['cax31', 8, 16, 160, 0.0201, EUROPE],
  ['cx23', 2, 4, 40, 0.0056, EUROPE],
  ['cx33', 4, 8, 80, 0.0088, EUROPE],
  ['cx43', 8, 16, 160, 0.0152, EUROPE],
  ['cx53', 16, 32, 320, 0.028, EUROPE],
];

export const LONG_AGO = '2025-01-01T00:00:00Z';

const price = (net: number) => ({ net: net.toFixed(10), gross: (net * 1.19).toFixed(10) });

export const locationNamed = (name: string) => ({
  id: LOCATIONS.indexOf(name) + 1,
  name,
  description: `Stand-in ${name}`,
  city: name,
  country: name === 'ash' ? 'US' : name === 'hel1' ? 'FI' : 'DE',
  latitude: 50,
  longitude: 12,
  network_zone: name === 'ash' ? 'us-east' : 'eu-central',
});

export const serverTypes = () =>
  TYPES.map(([name, cores, memory, disk, hourly, locations], index) => ({
    id: 100 + index,
    name,
    description: name.toUpperCase(),
    cores,
    memory,
    disk,
    architecture: name.startsWith('cax') ? 'arm' : 'x86',
    cpu_type: name.startsWith('ccx') ? 'dedicated' : 'shared',
    storage_type: 'local',
    deprecated: false,
    deprecation: null,
    prices: locations.map((location) => {
      const net = location === 'ash' ? hourly * 1.25 : hourly;
      return {
        location,
        price_hourly: price(net),
        price_monthly: price(net * 624),
        included_traffic: 20 * 2 ** 40,
        price_per_tb_traffic: price(1),
      };
    }),
    locations: locations.map((location) => ({
      id: locationNamed(location).id,
      name: location,
      available: true,
      recommended: true,
      deprecation: null as { announced: string; unavailable_after: string } | null,
    })),
  }));
export type ServerType = ReturnType<typeof serverTypes>[number];

export const pricingOf = (types: readonly ServerType[]) => ({
  currency: 'EUR',
  vat_rate: '19.00',
  server_types: types.map(({ id, name, prices }) => ({ id, name, prices })),
  server_backup: { percentage: '20.00' },
  image: { price_per_gb_month: price(0.011) },
  volume: { price_per_gb_month: price(0.044) },
  floating_ip: { price_monthly: price(3) },
  floating_ips: [],
  primary_ips: [],
  load_balancer_types: [],
});

const IMAGE = {
  type: 'system',
  status: 'available',
  architecture: 'x86',
  name: null as string | null,
  description: '',
  os_flavor: 'unknown',
  os_version: null as string | null,
  created: LONG_AGO,
  labels: {} as Record<string, string>,
  bound_to: null,
  created_from: null,
  deleted: null,
  deprecated: null,
  disk_size: 5,
  image_size: null,
  protection: { delete: false },
};
export type Image = typeof IMAGE & { id: number };

export const imageWith = (fields: Partial<Image> & { id: number }): Image => ({ ...IMAGE, ...fields });

const ubuntu = (id: number, version: string, architecture: string): Image =>
  imageWith({
    id,
    architecture,
    name: `ubuntu-${version}`,
    description: `Ubuntu ${version}`,
    os_flavor: 'ubuntu',
    os_version: version,
  });

export const images = (): Image[] => [
  ubuntu(2204, '22.04', 'x86'),
  ubuntu(2205, '22.04', 'arm'),
  ubuntu(2404, '24.04', 'x86'),
  ubuntu(2405, '24.04', 'arm'),
  imageWith({ id: 1095, type: 'snapshot', description: 'Talos v1.9.5', labels: { os: 'talos' } }),
];
