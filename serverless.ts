export { OutboardPlugin as default } from './infra/serverless/plugin.ts';
