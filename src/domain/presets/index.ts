import { createFactGraphQuerySpec, generateFactGraphQueryInstance } from './fact-graph.ts';
import { createHanoiSpec, generateHanoiInstance, verifyHanoiMove } from './hanoi.ts';
import { createHumanEvalSpec, generateHumanEvalInstance } from './humaneval.ts';
import {
  checkJsonPatch,
  createJsonPatchSpec,
  generateJsonPatchInstance,
  verifyJsonPatch,
} from './json-patch.ts';
import {
  checkBtSpec,
  createBtSpecRepairSpec,
  generateBtSpecRepairInstance,
  verifyBtSpecStructure,
} from './protocol-repair.ts';

/** Each preset's specification, by the name that follows `preset:`. */
export const DOMAIN_DEFAULTS = Object.freeze({
  hanoi: createHanoiSpec(),
  'json-patch': createJsonPatchSpec(),
  'protocol-repair': createBtSpecRepairSpec(),
  'fact-graph': createFactGraphQuerySpec(),
  humaneval: createHumanEvalSpec(),
});

/** The generators and verifiers that the presets name. Pass them as `jsEscapeHatch`. */
export function createDomainJsEscapeHatches() {
  return {
    generateHanoiInstance,
    verifyHanoiMove,
    generateJsonPatchInstance,
    checkJsonPatch,
    verifyJsonPatch,
    generateBtSpecRepairInstance,
    checkBtSpec,
    verifyBtSpecStructure,
    generateFactGraphQueryInstance,
    generateHumanEvalInstance,
  };
}
