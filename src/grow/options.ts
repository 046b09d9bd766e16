export type { GrowOptions } from '../session/options.ts';
