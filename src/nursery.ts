export { createDomainFromSpec, createVerifierCompiler, type SpecDomain } from './domain/from-spec.ts';
export { createFactGraphQuerySpec } from './domain/presets/fact-graph.ts';
export { createHanoiSpec } from './domain/presets/hanoi.ts';
export { createHumanEvalSpec } from './domain/presets/humaneval.ts';
export { createDomainJsEscapeHatches, DOMAIN_DEFAULTS } from './domain/presets/index.ts';
export { createJsonPatchSpec } from './domain/presets/json-patch.ts';
export { createBtSpecRepairSpec } from './domain/presets/protocol-repair.ts';
export type { DomainSpec } from './domain/spec.ts';
