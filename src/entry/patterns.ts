export { type Confidence, probeConfidence } from '../patterns/confidence.ts';
export { type Comparison, comparePair } from '../patterns/pairwise.ts';
export { type Ranking, rankItems } from '../patterns/rank.ts';
export { createRepeatTwiceTemplateNode } from '../patterns/repeat.ts';
export type { TemplateNode } from '../patterns/template.ts';
export { type Calibration, fitCalibration } from '../stats/calibration.ts';
export { adapterFromModel, modelFromAdapter } from '../tools/frames/adapter.ts';
export { callTool } from '../tools/frames/call.ts';
export type { Adapter, Frame, FrameDuplex, Sink } from '../tools/frames/frame.ts';
export type { Tool } from '../tools/frames/tool.ts';
export {
  createConfidenceProbePattern,
  createPairwisePattern,
  createRankingPattern,
} from '../tools/patterns/judges.ts';
export { createConfidenceToolRouter } from '../tools/patterns/router.ts';
