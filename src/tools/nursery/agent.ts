import { messageOf } from '../../core/errors.ts';
import { asText, own } from '../../core/json.ts';
import { suggest } from '../../core/suggest.ts';
import type { CallContext, ModelRequest, NamedModel, Reply, ToolCall } from '../../model/types.ts';
import { printOutline } from '../../protocol/print.ts';
import { isRefusal } from '../../roles/extract.ts';
import { argumentsOf } from '../frames/tool.ts';
import { OPERATIONS, TOOL_DEFINITIONS, TOOL_NAMES, type ToolName } from './bench-tools.ts';
import type { Report } from './rounds.ts';
import { MOST_PER_ROUND, type Workbench } from './workbench.ts';

/** Enough to read, propose each protocol apart, and take the other three steps. */
const MOST_TURNS = MOST_PER_ROUND + 4;
const TREE = /^\s*root\s*=/m;

const callsIn = ({ toolCalls = [] }: Reply) => toolCalls.map((call) => call.name + call.arguments).join('\n');

/** Without whole protocols and their figures, which would soon fill the agent's context. */
function summaryOf(bench: Workbench) {
  const { bestSpec, history, ...rest } = bench.read();
  const protocol = bench.best?.entry.protocol;
  return {
    ...rest,
    bestSpec: protocol ? printOutline(protocol) : bestSpec,
    history: history.map(({ candidates, ...round }) => ({
      ...round,
      candidates: candidates.map(({ id, name, score, errors }) => ({ id, name, score, errors })),
    })),
  };
}

/**
 * The agent of harness mode, with the five tools. It may take a round's steps itself, or only write protocols; the
 * tree then takes the steps that are left. Either way a round is scored once.
 */
export class Agent {
  private readonly bench: Workbench;
  private readonly model: NamedModel;
  private readonly report: Report;
  /** The latest result of each tool that worked for the agent in this round. */
  private results = new Map<ToolName, unknown>();
  private toolsRefused = false;

  constructor(bench: Workbench, model: NamedModel, report: Report) {
    this.bench = bench;
    this.model = model;
    this.report = report;
  }

  /** One call to it is a whole conversation, which ends when the agent scores or calls no new tool. */
  asModel(): NamedModel {
    return { ...this.model, call: (request, context) => this.converse(request, context) };
  }

  /** The result of a step of the tree that the agent has taken already. `text` is what the step would propose. */
  resultOf(name: ToolName, text: unknown): unknown {
    if (name === 'nrs_read') return undefined;
    const result = this.results.get(name);
    const isScored = this.results.has('nrs_score');
    if (name === 'nrs_score') this.results = new Map();
    if (name === 'nrs_propose') return TREE.test(asText(text)) ? undefined : result;
    return isScored ? (result ?? {}) : undefined;
  }

  private async converse(request: ModelRequest, context: CallContext | undefined): Promise<Reply> {
    const messages = [...request.messages];
    const texts: string[] = [];
    let previous = '';
    for (let turn = 1; ; turn++) {
      const reply = await this.ask({ ...request, messages: [...messages] }, context);
      const { text, toolCalls = [], reasoning } = reply;
      if (turn === 1 && toolCalls.length === 0) return reply;
      if (reply.finish !== 'length') texts.push(text);
      const isNew = toolCalls.length > 0 && callsIn(reply) !== previous;
      previous = callsIn(reply);
      messages.push({ role: 'assistant', content: text, toolCalls, reasoning });
      for (const call of isNew ? toolCalls : []) {
        messages.push({ role: 'tool', toolCallId: call.id, content: asText(await this.answer(call)) });
      }
      if (!isNew || turn === MOST_TURNS || this.results.has('nrs_score')) {
        // The engine takes an empty reply for a failure.
        const said = texts.join('\n').trim() || (this.results.has('nrs_propose') ? 'Proposed.' : '');
        return { text: said, finish: 'stop', usage: reply.usage };
      }
    }
  }

  /** A service that refuses tools is asked without them from then on. */
  private async ask(request: ModelRequest, context: CallContext | undefined): Promise<Reply> {
    if (this.toolsRefused) return this.model.call(request, context);
    try {
      return await this.model.call({ ...request, tools: TOOL_DEFINITIONS }, context);
    } catch (error) {
      if (!isRefusal(error) || request.messages.at(-1)?.role === 'tool') throw error;
      this.toolsRefused = true;
      return this.model.call(request, context);
    }
  }

  /** A call that the agent got wrong is answered with what was wrong, so that it can try again. */
  private async answer(call: ToolCall): Promise<unknown> {
    const name = TOOL_NAMES.find((each) => each === call.name);
    if (!name) return this.mistake(call, `There is no such tool. ${suggest(call.name, TOOL_NAMES)}`);
    if (name === 'nrs_score' && this.results.has(name)) return { error: 'This round is scored already.' };
    if (name === 'nrs_propose' && this.bench.read().pending.length >= MOST_PER_ROUND)
      return this.mistake(call, `A round takes at most ${MOST_PER_ROUND} protocols.`);
    let args: Record<string, unknown>;
    try {
      args = argumentsOf({ arguments: call.arguments.trim() || '{}' });
    } catch (error) {
      return this.mistake(call, messageOf(error));
    }
    const result = name === 'nrs_read' ? summaryOf(this.bench) : await OPERATIONS[name](this.bench, args);
    const error = own(result, 'error');
    if (error === undefined) this.results.set(name, result);
    this.report(name, { error, by: 'agent' });
    return result;
  }

  private async mistake({ name }: ToolCall, error: string): Promise<unknown> {
    (await this.bench.setup).session.warn(`The agent's call to ${name} was not used: ${error}`);
    return { error };
  }
}
