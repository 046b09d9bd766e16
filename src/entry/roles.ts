export { type RoleModelOptions, roleAsModel } from '../roles/as-model.ts';
export { type CursorRoleDefaults, type CursorRoleRequired, createCursorRole } from '../roles/cursor.ts';
export { RoleError } from '../roles/errors.ts';
export { createHermesRole, type HermesRoleDefaults, type HermesRoleRequired } from '../roles/hermes.ts';
export { createLlmRole, type LlmRoleDefaults, type LlmRoleRequired } from '../roles/llm.ts';
export { createReActRole, type ReActRoleDefaults, type ReActRoleRequired } from '../roles/react.ts';
export type {
  CliPromptFn,
  LlmMessage,
  LlmPromptFn,
  LlmProvider,
  MetaExtractConfig,
  ModelSource,
  ReActTool,
  Role,
  RoleContext,
  RoleResult,
  SpawnEnv,
} from '../roles/types.ts';
