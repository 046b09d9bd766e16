import { inspect } from 'node:util';
import { InputError } from '../../core/errors.ts';
import { excerpt } from '../../core/format.ts';
import { asText, isRecord, type JsonObject, own } from '../../core/json.ts';
import type { Stage } from '../../learn/pipeline.ts';
import type { ToolDefinition } from '../../model/types.ts';
import type { Experiences } from './experiences.ts';
import { invoke } from './invoke.ts';
import type { FlexOptions, Payloads, StageAdapter } from './options.ts';
import type { DocumentStore } from './stores.ts';

export type Arguments = Record<string, unknown>;
export type ToolName = `flex_${Stage | 'read' | 'search'}`;

export const ADAPTER_OF = {
  retrieve: 'retriever',
  explore: 'explorer',
  score: 'scorer',
  update: 'updater',
} as const;

/** The sections, under `flex/`, that hold what the stages have made of the current item. */
export const WORKING_SECTIONS = ['retrieved', 'output', 'experiences', 'success', 'score'] as const;

const TEXT = { type: 'string' };
const NUMBER = { type: 'number' };
const SUCCESS = { type: 'boolean' };
const EXPERIENCES = {
  type: 'array',
  items: { type: 'object', properties: { text: TEXT, zone: { enum: ['golden', 'warning'] } } },
};

const DESCRIPTIONS: Record<ToolName, [description: string, properties: JsonObject]> = {
  flex_read: ['Reads a section, such as flex/item/0, flex/library or flex/output.', { sectionId: TEXT }],
  flex_search: ['Finds experiences by their words.', { query: TEXT, limit: NUMBER }],
  flex_retrieve: [
    'Keeps the experiences that bear on the item. Leave `library` out to keep all.',
    { item: TEXT, library: { type: 'object', properties: { golden: EXPERIENCES, warning: EXPERIENCES } } },
  ],
  flex_explore: [
    'Hands in the output for the item, what it taught, and whether it succeeded.',
    { item: TEXT, output: TEXT, experiences: EXPERIENCES, success: SUCCESS },
  ],
  flex_score: [
    'Scores the output from 0 to 1.',
    { score: NUMBER, output: TEXT, success: SUCCESS, item: TEXT },
  ],
  flex_update: [
    'Adds experiences to the library: golden for what worked, warning for what did not.',
    { experiences: EXPERIENCES, output: TEXT, score: NUMBER, success: SUCCESS, item: TEXT },
  ],
};

export function definitionOf(name: ToolName): ToolDefinition {
  const [description, properties] = DESCRIPTIONS[name];
  return { name, description, parameters: { type: 'object', properties } };
}

export interface Workspace {
  options: FlexOptions;
  documents: DocumentStore;
  experiences: Experiences;
}

export type Toolbox = Record<ToolName, (args: Arguments) => Promise<unknown>>;

function scoreIn(result: unknown): number {
  const score = own(result, 'score') ?? result;
  if (typeof score === 'boolean' || (typeof score === 'number' && Number.isFinite(score)))
    return Number(score);
  throw new InputError(
    'scorer',
    `it gave ${excerpt(inspect(result))}, which is no score`,
    result === undefined
      ? 'Return a number, or declare both `payload` and `callback` to call back later.'
      : 'Give a number or `{ score }`.',
  );
}

/** The internal tools, for one item. An argument that is left out is read from the item's sections. */
export function toolboxFor(workspace: Workspace, current: unknown, signal: AbortSignal): Toolbox {
  const { options, documents, experiences } = workspace;
  const { library } = experiences;
  const section = (name: (typeof WORKING_SECTIONS)[number]) => documents.get(`flex/${name}`);

  function keep(sections: Arguments): Arguments {
    for (const [name, value] of Object.entries(sections)) documents.set(`flex/${name}`, value);
    return sections;
  }

  async function adapted<S extends Stage>(
    stage: S,
    payload: Payloads[S],
    fallback: unknown,
  ): Promise<unknown> {
    const adapter = options[ADAPTER_OF[stage]] as StageAdapter<Payloads[S]> | undefined;
    const result = adapter ? await invoke(adapter, `flex_${stage}`, payload, signal) : fallback;
    signal.throwIfAborted();
    return result;
  }

  const outcome = (args: Arguments) => ({
    item: current,
    output: section('output'),
    ...args,
    success: Boolean(args.success ?? section('success')),
  });

  return {
    async flex_read({ sectionId }) {
      const value = documents.get(String(sectionId));
      return value === undefined ? { error: `There is no section ${sectionId}` } : { text: asText(value) };
    },
    async flex_search({ query, limit }) {
      const most = typeof limit === 'number' ? limit : undefined;
      return { results: options.state?.textStore?.search(asText(query), most) ?? [] };
    },
    async flex_retrieve(args) {
      return keep({
        retrieved: await adapted('retrieve', { item: current, library }, args.library ?? library),
      });
    },
    async flex_explore(args) {
      const payload = { item: current, experiences: section('retrieved') };
      const result = await adapted('explore', payload, {
        output: null,
        ...(isRecord(current) && current),
        ...args,
      });
      const isReport = ['output', 'success', 'experiences'].some((key) => own(result, key) !== undefined);
      const output = (isReport ? own(result, 'output') : result) ?? null;
      return keep({
        output,
        experiences: own(result, 'experiences') ?? [],
        success: Boolean(own(result, 'success') ?? output !== null),
      });
    },
    async flex_score(args) {
      const payload = outcome(args);
      return keep({
        score: scoreIn(await adapted('score', payload, args.score ?? payload.success)),
      });
    },
    async flex_update(args) {
      const given = { experiences: section('experiences'), ...outcome(args) };
      const payload = { ...given, score: Number(args.score ?? section('score') ?? given.success), library };
      // An agent adds to what the caller's own explorer reported, and cannot leave it out.
      if (options.explorer && !options.updater) experiences.apply(section('experiences'));
      return {
        added: experiences.apply(await adapted('update', payload, payload.experiences)),
      };
    },
  };
}
