import { EspalierError, messageOf } from '../../core/errors.ts';
import { asText } from '../../core/json.ts';
import { stripReasoning } from '../../core/reasoning.ts';
import type { Stage } from '../../learn/pipeline.ts';
import type { Message, NamedModel, ToolCall } from '../../model/types.ts';
import { nameOf, type Session } from '../../session/session.ts';
import { argumentsOf } from '../frames/tool.ts';
import { chosenModel, isReachable, namedModel } from '../models.ts';
import type { FlexOptions } from './options.ts';
import {
  type Arguments,
  definitionOf,
  type Toolbox,
  type ToolName,
  WORKING_SECTIONS,
  type Workspace,
} from './toolbox.ts';

const DEFAULT_MODEL = 'deepseek-v4-flash';
const MOST_TURNS = 6;
const MAX_TOKENS = 4096;

const DUTIES: Record<Stage, string> = {
  retrieve: 'Choose the experiences in the library that bear on the item.',
  explore: 'Do what the item asks. Follow the golden experiences, and heed the warnings.',
  score: 'Judge how well the output does what the item asks.',
  update: 'Say in a sentence or two what this attempt teaches about similar items.',
};

/** Where a model is configured, an agent runs each stage that has no adapter. */
export function wantsAgent(options: FlexOptions): boolean {
  const { createAdapter, model } = options;
  return Boolean(createAdapter) || isReachable(model ?? DEFAULT_MODEL, options);
}

/** The agent's model, under the session's time limit and retries. */
export async function openAgent(options: FlexOptions, session: Session): Promise<NamedModel> {
  const { apiKey, adapterConfig, createAdapter } = options;
  const model = options.model ?? DEFAULT_MODEL;
  const choice = createAdapter
    ? namedModel(await createAdapter({ apiKey, model, ...adapterConfig }), 'createAdapter', 'agent')
    : await chosenModel(model, options);
  await session.load([choice]);
  return session.liveModel(nameOf(choice));
}

function briefFor(stage: Stage, item: unknown, { documents, experiences }: Workspace): string {
  const known = WORKING_SECTIONS.flatMap((name) => {
    const value = documents.get(`flex/${name}`);
    return value === undefined ? [] : `flex/${name}: ${asText(value)}`;
  });
  const library = stage === 'retrieve' ? [`flex/library: ${asText(experiences.library)}`] : [];
  return [
    `${DUTIES[stage]} Finish by calling flex_${stage}.`,
    `Item: ${asText(item)}`,
    ...library,
    ...known,
  ].join('\n\n');
}

/** A call that the agent got wrong is answered with what was wrong, so that it can try again. */
async function answerCall(call: ToolCall, offered: ToolName[], toolbox: Toolbox) {
  const name = offered.find((each) => each === call.name);
  if (!name) return { error: `There is no tool ${call.name} here. Use one of: ${offered.join(', ')}` };
  let args: Arguments;
  try {
    args = argumentsOf({ arguments: call.arguments || '{}' });
  } catch (error) {
    return { error: messageOf(error) };
  }
  if (args.score != null && typeof args.score !== 'number') return { error: 'The score must be a number' };
  return { name, result: await toolbox[name](args) };
}

/** Lets the agent use a stage's tools until it calls the stage's own. If it only talks, the fallback runs. */
export async function runAgent(
  model: NamedModel,
  turn: { stage: Stage; item: unknown; workspace: Workspace; toolbox: Toolbox; signal: AbortSignal },
): Promise<void> {
  const { stage, item, workspace, toolbox, signal } = turn;
  const own: ToolName = `flex_${stage}`;
  const searches = workspace.options.state?.textStore && (stage === 'retrieve' || stage === 'explore');
  const offered: ToolName[] = ['flex_read', own, ...(searches ? ['flex_search' as const] : [])];
  const tools = offered.map(definitionOf);
  const maxTokens = model.defaultMaxTokens ?? MAX_TOKENS;
  const messages: Message[] = [{ role: 'user', content: briefFor(stage, item, workspace) }];

  for (let count = 0; count < MOST_TURNS; count++) {
    const reply = await model.call({ messages: [...messages], tools, maxTokens }, { signal });
    signal.throwIfAborted();
    const { text, toolCalls = [], reasoning, finish } = reply;
    if (toolCalls.length === 0) {
      await toolbox[own](
        stage === 'explore' ? { output: stripReasoning(text), success: finish === 'stop' } : {},
      );
      return;
    }
    messages.push({ role: 'assistant', content: text, toolCalls, reasoning });
    for (const call of toolCalls) {
      const { name, result, error } = await answerCall(call, offered, toolbox);
      if (name === own) return;
      messages.push({ role: 'tool', toolCallId: call.id, content: asText(result ?? { error }) });
    }
  }
  throw new EspalierError(`The agent did not call ${own} in ${MOST_TURNS} turns`);
}
