import type { Release } from './download.ts';

const KUBERNETES = 'v1.34.3';
const ETCD = 'v3.6.5';
const ENVTEST = 'v1.34.1';
const MICROMAMBA = '2.3.3-0';

export const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kubectl'];
export const COMPONENTS = ['kube-controller-manager', 'kube-scheduler'];

const github = (project: string, tag: string, file: string): string =>
  `https://github.com/${project}/releases/download/${tag}/${file}`;

/** Kubernetes publishes no control plane for macOS. There we take envtest's, which lacks the components. */
export function kubernetesReleases(
  platform: string = process.platform,
  cpu: string = process.arch,
): Release[] {
  const arch = cpu === 'x64' ? 'amd64' : cpu;
  if (platform === 'darwin') {
    const url = github(
      'kubernetes-sigs/controller-tools',
      `envtest-${ENVTEST}`,
      `envtest-${ENVTEST}-darwin-${arch}.tar.gz`,
    );
    return [
      {
        url,
        checksumUrl: `${url}.sha512`,
        holds: CONTROL_PLANE.map((each) => `controller-tools/envtest/${each}`),
      },
    ];
  }
  const etcd = `etcd-${ETCD}-linux-${arch}`;
  return [
    {
      url: github('etcd-io/etcd', ETCD, `${etcd}.tar.gz`),
      checksumUrl: github('etcd-io/etcd', ETCD, 'SHA256SUMS'),
      holds: [`${etcd}/etcd`],
    },
    ...['kube-apiserver', 'kubectl', ...COMPONENTS].map((program) => {
      const url = `https://dl.k8s.io/release/${KUBERNETES}/bin/linux/${arch}/${program}`;
      return { url, checksumUrl: `${url}.sha256`, holds: program };
    }),
  ];
}

/** For programs, such as PostgreSQL, whose projects publish no binaries. */
export function micromambaRelease(platform: string = process.platform, cpu: string = process.arch): Release {
  const system = platform === 'darwin' ? 'osx' : 'linux';
  const arch = cpu === 'x64' ? '64' : system === 'osx' ? 'arm64' : 'aarch64';
  const url = github('mamba-org/micromamba-releases', MICROMAMBA, `micromamba-${system}-${arch}`);
  return { url, checksumUrl: `${url}.sha256`, holds: 'micromamba' };
}
