export type { Certificate } from '../certify/certificate.ts';
export type { Cost } from '../core/cost.ts';
export { EspalierError, InputError, ProviderError, StoppedError } from '../core/errors.ts';
export { defineDomain } from '../domain/define.ts';
export { loadDomain } from '../domain/load.ts';
export type { DomainSpec } from '../domain/spec.ts';
export type { Domain, Instance, Verdict } from '../domain/types.ts';
export { grow } from '../grow/grow.ts';
export type { GrowResult } from '../grow/result.ts';
export { type LearnResult, learn } from '../learn/learn.ts';
export { fromAiSdk } from '../model/ai-sdk.ts';
export { resolveModel } from '../model/resolve.ts';
export type { CallContext, Model, ModelRequest, NamedModel, Reply } from '../model/types.ts';
export { type ChainResult, runChain } from '../operations/chain.ts';
export {
  type CertifyResult,
  certify,
  type EvaluateResult,
  evaluate,
} from '../operations/evaluate.ts';
export { type LabelResult, label } from '../operations/label/label.ts';
export { type AnswerResult, type OpenedProtocol, openProtocol } from '../operations/open.ts';
export { type RunRow, run } from '../operations/run.ts';
export { parseProtocol } from '../protocol/parse.ts';
export { printProtocol } from '../protocol/print.ts';
export type { Protocol } from '../protocol/types.ts';
export type {
  CertifyOptions,
  ChainOptions,
  EvaluateOptions,
  GrowOptions,
  LabelOptions,
  LearnOptions,
  RunOptions,
} from '../session/options.ts';
