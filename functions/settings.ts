import { clusterSchemaOf, configSchemaOf } from '../shared/config/schema.ts';
import { descriptors } from './descriptors.ts';

export const clusterSettingsSchema = clusterSchemaOf(descriptors);

export const configSchema = configSchemaOf(descriptors);
