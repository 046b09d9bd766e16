import { yieldIfBusy } from '../../core/async.ts';
import { InputError, messageOf } from '../../core/errors.ts';
import { own } from '../../core/json.ts';
import { createPipeline, STAGES, type Stage, type Stages } from '../../learn/pipeline.ts';
import type { NamedModel } from '../../model/types.ts';
import { Session } from '../../session/session.ts';
import { budgetNamesIn } from '../budget.ts';
import { causedBy, isAdapter } from '../frames/frame.ts';
import type { CallHandle } from '../frames/responder.ts';
import { createTool, FrameError, type Tool } from '../frames/tool.ts';
import { openAgent, runAgent, wantsAgent } from './agent.ts';
import { openExperiences } from './experiences.ts';
import type { ExperienceLibrary, FlexOptions } from './options.ts';
import { createDocumentStore } from './stores.ts';
import { Ticks } from './ticks.ts';
import { ADAPTER_OF, toolboxFor, WORKING_SECTIONS, type Workspace } from './toolbox.ts';

export interface FlexTool extends Tool<FlexResult> {
  _debug: boolean;
  /** A live reference. */
  getLibrary(): ExperienceLibrary;
  /** Stops any run, and closes the document store. */
  close(): void;
}

/** The content of the `TOOL_RESULT`. */
export interface FlexResult {
  library: ExperienceLibrary;
  itemCount: number;
  itemsProcessed: number;
  failed: boolean;
  error?: string;
}

/** One `TOOL_CALL`. Its constructor throws if the tree is invalid. */
class FlexRun {
  readonly ticks: Ticks;
  private readonly workspace: Workspace;
  private readonly dataset: readonly unknown[];
  private readonly handle: CallHandle;
  private readonly pipeline: ReturnType<typeof createPipeline>;
  private readonly session = new Session({ store: false });
  private agent: NamedModel | undefined;
  private itemIndex = 0;

  constructor(workspace: Workspace, dataset: readonly unknown[], handle: CallHandle) {
    this.workspace = workspace;
    this.dataset = dataset;
    this.handle = handle;
    this.ticks = new Ticks(handle.signal);
    const stages = STAGES.map((stage) => [stage, (item: unknown) => this.runStage(stage, item)]);
    this.pipeline = createPipeline(
      dataset,
      Object.fromEntries(stages) as Stages<unknown>,
      workspace.options.spec,
    );
  }

  /** `earlier` are cancelled runs that are still using their ticks, and with them the same sections. */
  async finish(earlier: Ticks[]): Promise<FlexResult> {
    try {
      for (const ticks of earlier) await ticks.ended();
      await this.processItems();
      return this.result();
    } catch (thrown) {
      return causedBy(thrown, this.result(String(own(thrown, 'message') || thrown)));
    } finally {
      this.ticks.stop();
      await this.session.close();
    }
  }

  result(error?: string): FlexResult {
    return {
      library: this.workspace.experiences.library,
      itemCount: this.dataset.length,
      itemsProcessed: this.itemIndex,
      failed: error !== undefined,
      ...(error !== undefined && { error }),
    };
  }

  private async processItems(): Promise<void> {
    const { documents, options } = this.workspace;
    const { signal } = this.ticks;
    for (const stale of documents.list('flex/item/')) documents.delete(stale);
    for (const [index, item] of this.dataset.entries()) documents.set(`flex/item/${index}`, { item });
    for (; this.itemIndex < this.dataset.length; this.itemIndex++) {
      if (!options.autoTick) await this.ticks.take();
      await yieldIfBusy();
      signal.throwIfAborted();
      for (const name of WORKING_SECTIONS) documents.delete(`flex/${name}`);
      await this.pipeline(this.itemIndex, signal);
    }
  }

  private async runStage(stage: Stage, item: unknown): Promise<void> {
    const { workspace, itemIndex } = this;
    const { options } = workspace;
    const { signal } = this.ticks;
    const toolbox = toolboxFor(workspace, item, signal);
    if (!options[ADAPTER_OF[stage]] && wantsAgent(options)) {
      if (this.ticks.areLast) this.ticks.stop();
      signal.throwIfAborted();
      this.agent ??= await openAgent(options, this.session);
      await runAgent(this.agent, { stage, item, workspace, toolbox, signal });
    } else await this.ticks.during(() => toolbox[`flex_${stage}`]({}));
    if (options.debug) this.handle.emit({ type: 'DEBUG', content: { itemIndex, stage } });
  }
}

function refuseBudget(options: object): void {
  const [name] = budgetNamesIn(options);
  if (!name) return;
  throw new InputError(
    name,
    "FLEX's agent has no budget",
    'Remove it, and limit the work by the size of `dataset`.',
  );
}

function checkAdapters(options: FlexOptions): void {
  for (const name of Object.values(ADAPTER_OF)) {
    const adapter = options[name];
    if (!adapter || typeof adapter === 'function' || isAdapter(adapter)) continue;
    throw new InputError(name, 'this is no adapter', 'Give a function, or a duplex `{ source, sink }`.');
  }
}

function checkStores({ state }: FlexOptions): void {
  const stores = [
    ['docStore', 'createDocumentStore', ['get', 'set', 'delete', 'list', 'close']],
    ['textStore', 'createTextStore', ['add', 'delete', 'search']],
  ] as const;
  for (const [name, maker, methods] of stores) {
    const store = state?.[name];
    const missing =
      store && methods.find((method) => typeof Reflect.get(Object(store), method) !== 'function');
    if (missing)
      throw new InputError(
        `state.${name}`,
        `it has no method \`${missing}\``,
        `Make one with \`${maker}()\`.`,
      );
  }
}

/** A tool that takes each item of a dataset through retrieve, explore, score and update, one item for each `TICK`. */
export function createFlexTool(options: FlexOptions = {}): FlexTool {
  refuseBudget(options);
  checkAdapters(options);
  checkStores(options);
  const documents = options.state?.docStore ?? createDocumentStore();
  const experiences = openExperiences(options, documents, options.state?.textStore);
  /** Of the current run, which is the last, and of any that were cancelled with ticks in hand. */
  let running: Ticks[] = [];

  const tool = createTool<FlexResult>({
    name: 'flex',
    describe: {
      description: 'Builds a library of golden and warning experiences from a dataset.',
      capabilities: ['write', 'execute'],
      schema: { dataset: { type: 'array' } },
    },
    busyMessage: 'Already running',
    tick: () => (options.autoTick ? undefined : running.at(-1)?.add()),
    abort() {
      for (const ticks of running) ticks.stop();
    },
    call(args, handle) {
      refuseBudget(args);
      const dataset = args.dataset ?? options.dataset ?? [];
      if (!Array.isArray(dataset)) throw new FrameError('The dataset must be an array');
      let run: FlexRun;
      try {
        run = new FlexRun({ options, documents, experiences }, [...dataset], handle);
      } catch (error) {
        throw new FrameError(messageOf(error), { cause: error });
      }
      if (dataset.length === 0) return run.result();
      const earlier = running.filter(({ signal }) => !signal.aborted);
      running = [...earlier, run.ticks];
      return run.finish(earlier);
    },
  });

  return {
    ...tool,
    _debug: options.debug ?? false,
    getLibrary: () => experiences.library,
    close() {
      tool.sink.write({ type: 'ABORT' });
      documents.close();
    },
  };
}
