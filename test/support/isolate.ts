import { afterAll } from 'vitest';
import { isolateEnvironment } from './environment.ts';

afterAll(isolateEnvironment());
