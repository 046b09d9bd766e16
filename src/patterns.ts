export type { JudgeOptions } from './patterns/ask.ts';
export {
  type Confidence,
  type ProbeInput,
  type ProbeMode,
  type ProbeOptions,
  probeConfidence,
} from './patterns/confidence.ts';
export { UnreadableJudgement } from './patterns/errors.ts';
export { type Grade, type GradeInput, judgeAnswer } from './patterns/grade.ts';
export { type Comparison, comparePair, type PairInput, type PairOptions } from './patterns/pairwise.ts';
export { type RankInput, type RankItem, type Ranking, type RankOptions, rankItems } from './patterns/rank.ts';
export {
  createRepeatTwiceTemplateNode,
  type RepeatTemplateOptions,
  repeatPrompt,
} from './patterns/repeat.ts';
export type { TemplateNode } from './patterns/template.ts';
export { auroc, type LabelledConfidence } from './stats/auroc.ts';
export { applyCalibration, type Calibration, fitCalibration } from './stats/calibration.ts';
export { adapterFromModel, modelFromAdapter } from './tools/frames/adapter.ts';
export { type CallOptions, callTool } from './tools/frames/call.ts';
export type { Adapter, Frame, FrameDuplex, Sink, Source } from './tools/frames/frame.ts';
export type { Tool } from './tools/frames/tool.ts';
export {
  createConfidenceProbePattern,
  createPairwisePattern,
  createRankingPattern,
  type PatternOptions,
} from './tools/patterns/judges.ts';
export { createConfidenceToolRouter, type RouterOptions } from './tools/patterns/router.ts';
