export { FLEX_SPEC } from '../learn/pipeline.ts';
export type { Experience, ExperienceLibrary, FlexOptions, StageAdapter } from '../tools/flex/options.ts';
export {
  createDocumentStore,
  createTextStore,
  type DocumentStore,
  type TextStore,
} from '../tools/flex/stores.ts';
export { createFlexTool, type FlexResult, type FlexTool } from '../tools/flex/tool.ts';
