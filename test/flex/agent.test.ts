import { expect, it, onTestFinished, vi } from 'vitest';
import { createDocumentStore, createFlexTool, createTextStore } from '../../src/entry/flex.ts';
import { scriptedModel } from '../../src/model/scripted.ts';
import { chosenModel } from '../../src/tools/models.ts';
import { chatServer } from '../support/chat-server.ts';
import { golden, runThrough, texts, warning } from './support.ts';

const calling = (name, args) => ({ toolCalls: [{ id: 'call', name, arguments: JSON.stringify(args) }] });
const offered = ({ tools }) => tools.map(({ name }) => name).join(' ');

it('gives an agent the tools of each stage, and tells it of its mistakes', async () => {
  const model = scriptedModel([
    calling('flex_search', { query: 'null', limit: 1 }),
    calling('flex_retrieve', {}),
    calling('flex_update', { experiences: ['out of turn'] }),
    calling('flex_explore', { output: 'sorted', success: false }),
    calling('flex_read', { sectionId: 'flex/item/0' }),
    calling('flex_score', {}),
    calling('flex_update', { experiences: [{ text: 'Test it', zone: 'warning' }] }),
  ]);
  const state = { docStore: createDocumentStore(), textStore: createTextStore() };
  const initialLibrary = ['Guard against null', 'Name things'];
  const { library } = await runThrough(createFlexTool({ model, state, initialLibrary, dataset: ['Sort'] }));

  const lastSaid = (index) => JSON.parse(model.requests[index].messages.at(-1).content);
  expect([...new Set(model.requests.map(offered))]).toEqual([
    'flex_read flex_retrieve flex_search',
    'flex_read flex_explore flex_search',
    'flex_read flex_score',
    'flex_read flex_update',
  ]);
  expect(texts(lastSaid(1).results)).toEqual(['Guard against null']);
  expect(lastSaid(3).error).toMatch(/no tool flex_update/);
  expect(lastSaid(5)).toEqual({ text: '{"item":"Sort"}' });
  expect(state.docStore.get('flex/score')).toBe(0);
  expect([texts(library.golden), texts(library.warning)]).toEqual([initialLibrary, ['Test it']]);
});

it('offers no search without a text store, and gives up on an agent that never finishes', async () => {
  const model = scriptedModel(() => calling('flex_read', { sectionId: 'nothing' }));
  const result = await runThrough(createFlexTool({ model, dataset: ['a'] }));
  expect(offered(model.requests[0])).toBe('flex_read flex_retrieve');
  expect(result).toMatchObject({ failed: true, error: 'The agent did not call flex_retrieve in 6 turns' });
});

it('asks the default model with the given key, for the stages that have no adapter', async () => {
  const keys = new Set();
  const server = await chatServer((_, { request }) => {
    keys.add(request.headers.authorization);
    return 'function sort() {}';
  });
  onTestFinished(server.close);
  const docStore = createDocumentStore();
  const tool = createFlexTool({
    apiKey: 'test-key',
    adapterConfig: { baseUrl: server.url },
    state: { docStore, textStore: createTextStore() },
    dataset: ['Write a sorting function'],
    retriever: (_, callback) => callback(null, { golden: [], warning: [warning('Avoid deep nesting')] }),
  });
  expect(await runThrough(tool)).toMatchObject({ failed: false, itemsProcessed: 1 });
  expect(server.requests.map(({ model }) => model)).toEqual(Array(3).fill('deepseek-v4-flash'));
  expect(server.requests[0].messages[0].content).toContain('Avoid deep nesting');
  expect([[...keys], docStore.get('flex/output')]).toEqual([['Bearer test-key'], 'function sort() {}']);
});

it.each([
  [{ model: 'gpt-4o', apiKey: 'mine' }, 'openai Bearer mine'],
  [{ model: 'ft:gpt-4o:x', apiKey: 'mine' }, 'openai Bearer mine'],
  [{ model: 'deepseek-chat', apiKey: 'mine' }, 'deepseek Bearer mine'],
  [{ model: 'openai:m' }, 'openai Bearer from-env'],
  [{ model: 'openai:m', elsewhere: true }, 'elsewhere undefined'],
])('sends a key only to the service that it is for, with %j', async ({ elsewhere, ...options }, expected) => {
  const seen = new Set();
  const server = await chatServer((_, { request }) => {
    seen.add(`${request.url.split('/')[2]} ${request.headers.authorization}`);
    return 'done';
  });
  onTestFinished(server.close);
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('DEEPSEEK_BASE_URL', `${server.url}/deepseek`);
  vi.stubEnv('OPENAI_BASE_URL', `${server.url}/openai`);
  vi.stubEnv('OPENAI_API_KEY', 'from-env');
  const baseUrl = elsewhere && `${server.url}/elsewhere`;
  await runThrough(createFlexTool({ ...options, baseUrl, dataset: ['a'] }));
  expect([...seen]).toEqual([expected]);
});

it("reads the variables of a service's address beside `apiKey`", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('AZURE_BASE_URL', '');
  vi.stubEnv('AZURE_RESOURCE_NAME', 'mine');
  expect(await chosenModel('azure:small', { apiKey: 'given' })).toMatchObject({ name: 'azure:small' });
});

it('names the options in errors, and not the variables that they replace', async () => {
  const server = await chatServer((_, { response }) => void response.writeHead(401).end('{}'));
  onTestFinished(server.close);
  const errorOf = async (options) => (await runThrough(createFlexTool({ dataset: ['a'], ...options }))).error;
  expect(await errorOf({ apiKey: 'wrong', baseUrl: server.url })).toMatch(/^apiKey: /);
  expect(await errorOf({ baseUrl: 'nonsense' })).toMatch(/^baseUrl: /);
  expect(await errorOf({ model: {} })).toMatch(/^model: /);
  expect(await errorOf({ createAdapter: () => 7 })).toMatch(/^createAdapter: /);
});

it.each([
  ['a function', (model) => ({ model: model.call })],
  ['an object from createAdapter', (model) => ({ createAdapter: () => model })],
])('takes its model as %s', async (_, optionsFor) => {
  const model = scriptedModel(({ messages }) => `${messages.length} message`);
  const docStore = createDocumentStore();
  await runThrough(createFlexTool({ ...optionsFor(model), state: { docStore }, dataset: ['a'] }));
  expect(docStore.get('flex/output')).toBe('1 message');
});

it("keeps to a model's own output cap", async () => {
  const model = scriptedModel(() => 'done');
  await runThrough(createFlexTool({ model: { ...model, defaultMaxTokens: 256 }, dataset: ['a'] }));
  expect(model.requests[0].maxTokens).toBe(256);
});

it('takes a model object whose call is a method', async () => {
  const model = {
    name: 'mine',
    call() {
      return { text: this.name, finish: 'stop', usage: null };
    },
  };
  const docStore = createDocumentStore();
  await runThrough(createFlexTool({ model, state: { docStore }, dataset: ['a'] }));
  expect(docStore.get('flex/output')).toBe('mine');
});

it('makes its model with createAdapter, whose TOOL_CALL frames reach the tools', async () => {
  const configs = [];
  function createAdapter(config) {
    configs.push(config);
    let output: { write(frame): void };
    const write = ({ options }) => {
      const content = { name: options.tools[1].name, arguments: { experiences: [golden('Framed')] } };
      for (const frame of [{ type: 'TOOL_CALL', content }, { type: 'END' }]) output.write(frame);
    };
    return { source: { pipe: (sink) => (output = sink) }, sink: { write } };
  }
  const tool = createFlexTool({
    createAdapter,
    adapterConfig: { effort: 1 },
    model: 'mine',
    dataset: ['a', 'b'],
  });
  expect(texts((await runThrough(tool)).library.golden)).toEqual(['Framed']);
  expect(configs).toEqual([{ model: 'mine', effort: 1 }]);
});

it('has the agent run the other stages when only the explorer is given, and keeps what that reported', async () => {
  const model = scriptedModel([
    calling('flex_retrieve', {}),
    calling('flex_score', { score: 1 }),
    calling('flex_update', { experiences: ['From the agent'] }),
  ]);
  const explorer = () => ({ output: 'sorted', experiences: ['From the explorer'] });
  const { library } = await runThrough(createFlexTool({ model, explorer, dataset: ['Sort'] }));
  expect(texts(library.golden)).toEqual(['From the explorer', 'From the agent']);
  expect(model.requests[2].messages[0].content).toContain('flex/output: sorted');
});
