import { asText, type JsonObject } from '../../src/core/json.ts';
import type { Answer } from '../../src/domain/types.ts';
import { plainAction } from '../../src/engine/plain-call.ts';
import { grow, type Protocol, parseProtocol, resolveModel, run } from '../../src/entry/index.ts';
import { SAMPLING_TEMPERATURE, singleCall } from '../../src/grow/build.ts';
import type { Row } from '../../src/measure/split.ts';
import { printOutline } from '../../src/protocol/print.ts';
import type { MeteringProxy } from './proxy.ts';
import { type LiveTask, SPLIT } from './tasks.ts';
import {
  type ArmResult,
  type Brief,
  type Graded,
  type Labelled,
  MODEL_ID,
  type Peer,
  REFLECTION_TOKENS,
  type Referee,
} from './types.ts';

/** Out of this model's reach, so `grow` keeps its most accurate protocol, which is what the peers look for. */
const TARGET = 0.9;
const VOTERS = 3;

export interface Setting {
  task: LiveTask;
  proxy: MeteringProxy;
  /** Tokens that one search may use. */
  budget: number;
}

const messageOf = ({ task }: Row) => asText(task.fields.message);
const modelAt = ({ url }: MeteringProxy) =>
  resolveModel(`openai:${MODEL_ID}`, { env: { OPENAI_BASE_URL: url } });

async function graded(
  { domain }: LiveTask,
  row: Row,
  text: string | undefined,
  tokens: number,
): Promise<Graded> {
  if (text === undefined) return { correct: false, unparsed: true, tokens };
  const { passed, malformed = false } = await domain.grade(domain.read(text), row.instance);
  return { correct: passed, unparsed: malformed, tokens };
}

async function testProtocol({ task, proxy }: Setting, protocol: Protocol): Promise<Graded[]> {
  const models = [await modelAt(proxy)];
  const rows: Graded[] = [];
  for (const row of task.heldOut) {
    const meter = proxy.startMeter();
    for await (const { outcome, output } of run({
      protocol,
      domain: task.domain,
      models,
      input: [row.task.fields],
      store: false,
    })) {
      rows.push(await graded(task, row, outcome === 'answered' ? asText(output) : undefined, meter.tokens));
    }
  }
  return rows;
}

async function seedCall({ task, proxy }: Setting): Promise<Protocol> {
  const action = plainAction(await modelAt(proxy), task.domain);
  return singleCall({ examples: [], lessons: [] }, { ...action, constrain: true });
}

/** One greedy call with the seed instruction and constrained output. */
export async function singleArm(setting: Setting, name: string): Promise<ArmResult[]> {
  const rows = await testProtocol(setting, await seedCall(setting));
  return [{ name, searchTokens: 0, kept: 'the seed instruction', rows }];
}

export async function espalierArm(setting: Setting, name: string): Promise<ArmResult[]> {
  const { task, proxy, budget } = setting;
  const models = [await modelAt(proxy)];
  const meter = proxy.startMeter(budget);
  const { text, warnings } = await grow({
    ...SPLIT,
    domain: task.domain,
    models,
    target: TARGET,
    certify: false,
    student: false,
    store: false,
    concurrency: 1,
  });
  for (const warning of warnings) console.error(warning);
  const protocol = text === null ? await seedCall(setting) : parseProtocol(text);
  return [
    {
      name,
      searchTokens: meter.tokens,
      kept: printOutline(protocol),
      rows: await testProtocol(setting, protocol),
    },
  ];
}

function briefOf({ task, proxy }: Setting): Brief {
  const { instruction, outputs, maxTokens } = task;
  const labelled = (row: Row): Labelled => ({
    message: messageOf(row),
    outputs: Object.fromEntries(outputs.map(({ name }) => [name, asText(row.instance[name])])),
  });
  return {
    url: proxy.url,
    model: MODEL_ID,
    instruction,
    outputs,
    maxTokens,
    reflectionTokens: REFLECTION_TOKENS,
    training: task.training.map(labelled),
    validation: task.validation.map(labelled),
  };
}

function graderOf({ domain, training, validation, textOf }: LiveTask): Referee['grade'] {
  const instances = new Map([...training, ...validation].map((row) => [messageOf(row), row.instance]));
  return async (message, outputs) => {
    const instance = instances.get(message);
    if (!instance) throw new Error(`A peer asked for the grade of a row that it was not given: ${message}`);
    const verdict = await domain.grade(domain.read(textOf(outputs)), instance);
    return {
      score: Number(verdict.passed),
      feedback: verdict.passed ? 'Correct.' : (verdict.message ?? 'Wrong.'),
    };
  };
}

/** The most common answer among those that pass the run-time check. The earliest wins a tie. */
async function majority({ domain, textOf }: LiveTask, row: Row, draws: (JsonObject | null)[]) {
  const ballots: Answer[] = [];
  for (const draw of draws) {
    const answer = draw && domain.read(textOf(draw));
    if (answer && (await domain.check(answer, row.task.fields)).passed) ballots.push(answer);
  }
  const votesFor = ({ key }: Answer) => ballots.filter((ballot) => ballot.key === key).length;
  return ballots.toSorted((a, b) => votesFor(b) - votesFor(a))[0]?.text;
}

/** The peer's optimised program called once, and in a fixed vote whose first ballot is that same greedy call. */
export async function peerArms(
  setting: Setting,
  name: string,
  open: (brief: Brief, referee: Referee) => Promise<Peer>,
): Promise<ArmResult[]> {
  const { task, proxy, budget } = setting;
  const search = proxy.startMeter(budget);
  const peer = await open(briefOf(setting), {
    grade: graderOf(task),
    isBudgetSpent: () => search.tokens >= budget,
  });
  try {
    const found = { kept: await peer.search(), searchTokens: search.tokens };
    const [once, voted]: [Graded[], Graded[]] = [[], []];
    for (const row of task.heldOut) {
      const meter = proxy.startMeter();
      const draws = [await peer.answer(messageOf(row), 0)];
      once.push(await graded(task, row, await majority(task, row, draws), meter.tokens));
      while (draws.length < VOTERS) draws.push(await peer.answer(messageOf(row), SAMPLING_TEMPERATURE));
      voted.push(await graded(task, row, await majority(task, row, draws), meter.tokens));
    }
    return [
      { name, ...found, rows: once },
      { name: `${name}, vote of ${VOTERS}`, ...found, rows: voted },
    ];
  } finally {
    peer.close();
  }
}
