import type { StandInResponse } from '../http.ts';

export const refuse = (status: number, message: string, detail?: string): StandInResponse => ({
  status,
  body: { message, detail },
});

export const ROUTE_NOT_FOUND = refuse(404, 'Route not found.');
