export * from './shared/index.ts';

// These also add the built-in operators' sections to the type of `pass.settings`.
export type { CoderSettings } from './functions/coder/settings.ts';
export type { HetznerSettings } from './functions/hetzner/settings.ts';
export type { InstanceHaSettings } from './functions/instanceha/settings.ts';
export type { KubeBindSettings } from './functions/kube-bind/settings.ts';
