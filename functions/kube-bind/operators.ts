import type { Operator } from '../../shared/index.ts';
import { clusterBindingOperator } from './cluster-binding/reconciler.ts';
import { exportRequestOperator } from './export-request/reconciler.ts';
import { exportOperator } from './export/reconciler.ts';
import { requestOperator } from './request/reconciler.ts';
import { serviceNamespaceOperator } from './service-namespace/reconciler.ts';

export const operators: Operator[] = [
  requestOperator,
  exportRequestOperator,
  exportOperator,
  serviceNamespaceOperator,
  clusterBindingOperator,
];
