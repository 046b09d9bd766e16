export { createDomainFromSpec, createVerifierCompiler, type SpecDomain } from '../domain/from-spec.ts';
export { createFactGraphQuerySpec } from '../domain/presets/fact-graph.ts';
export { createHanoiSpec } from '../domain/presets/hanoi.ts';
export { createHumanEvalSpec } from '../domain/presets/humaneval.ts';
export { createDomainJsEscapeHatches, DOMAIN_DEFAULTS } from '../domain/presets/index.ts';
export { createJsonPatchSpec } from '../domain/presets/json-patch.ts';
export { createBtSpecRepairSpec } from '../domain/presets/protocol-repair.ts';
export type { ProtocolCandidate, ScoredCandidate } from '../tools/nursery/candidate.ts';
export { createExecutionGraph, type ExecutionGraph } from '../tools/nursery/graph.ts';
export {
  type GrowProtocolResult,
  growProtocol,
} from '../tools/nursery/grow-protocol.ts';
export type { NurseryGrowResult } from '../tools/nursery/grow-run.ts';
export { NURSERY_GROW_SPEC } from '../tools/nursery/grow-spec.ts';
export { createNurseryGrowTool, type NurseryGrowTool } from '../tools/nursery/grow-tool.ts';
export { DEFAULT_PACKAGE_ROLES, summarizePackageInventory } from '../tools/nursery/inventory.ts';
export type { NurseryGrowOptions } from '../tools/nursery/options.ts';
export { DEFAULT_SCORING_PROFILE, type ScoringProfile } from '../tools/nursery/profile.ts';
export {
  buildBtHarnessFeedbackPrompt,
  buildBtHarnessSystemPrompt,
  buildDomainContextForPrompt,
} from '../tools/nursery/prompts.ts';
export { scoreProtocolCandidate } from '../tools/nursery/score.ts';
export { defaultProtocolSeeds } from '../tools/nursery/seeds.ts';
export { createNurseryTool, type NurseryTool } from '../tools/nursery/tool.ts';
