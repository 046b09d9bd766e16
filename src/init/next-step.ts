import { instancesNeeded } from '../stats/binomial.ts';

export interface NextStep {
  /** The words of the `grow` command. */
  command: string[];
  notes: string[];
}

type Environment = Record<string, string | undefined>;

/** The cheap model of each service, and a budget in dollars that covers several passes over `HOSTED_ROWS`. */
const HOSTED = [
  { key: 'OPENAI_API_KEY', model: 'openai:gpt-4.1-nano', usd: 1 },
  { key: 'DEEPSEEK_API_KEY', model: 'deepseek:deepseek-chat', usd: 2 },
  { key: 'OPENROUTER_API_KEY', model: 'openrouter:openai/gpt-4.1-nano', usd: 1 },
  { key: 'ANTHROPIC_API_KEY', model: 'anthropic:claude-haiku-4-5', usd: 5 },
  { key: 'GEMINI_API_KEY', model: 'gemini:gemini-3.1-flash-lite', usd: 2 },
];
const LOCAL_MODEL = 'local:HuggingFaceTB/SmolLM2-135M-Instruct';
const ENGLISH_EMBEDDER = 'local:Xenova/all-MiniLM-L6-v2';
const MULTILINGUAL_EMBEDDER = 'local:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2';
const SAMPLE_ROWS = 500;
const HOSTED_ROWS = 1000;
const LOCAL_ROWS = 200;
const TEACHER_USD = 5;
const CALLS_PER_ROW = 10;
const TARGETS = [0.95, 0.9, 0.8, 0.7, 0.6];
const LOWEST_TARGET = 0.5;
/** With this many times the fewest sealed rows, a certificate survives four wrong answers. */
const SLACK = 3.2;

/** The rows, half of them sealed, on which a perfect score certifies `target` at 95% confidence. */
const fewestRows = (target: number) => 2 * instancesNeeded(target, 0.95);

function modelFlags(rows: number, environment: Environment) {
  const hosted = HOSTED.find(({ key }) => environment[key]);
  if (!hosted) {
    const note =
      `None of ${HOSTED.map(({ key }) => key).join(', ')} is set, so the command uses a small model ` +
      'on this machine. It is free and needs the package node-llama-cpp, but it may fall short of the target. ' +
      'For Azure, Bedrock or Ollama, give --model azure:DEPLOYMENT, bedrock:MODEL or ollama:MODEL.';
    return { model: LOCAL_MODEL, maxRows: LOCAL_ROWS, targets: TARGETS.slice(1), budget: [], notes: [note] };
  }
  const common = { model: hosted.model, maxRows: HOSTED_ROWS, targets: TARGETS };
  if (hosted.key !== 'OPENAI_API_KEY' || !environment.OPENAI_BASE_URL) {
    return { ...common, budget: ['--budget-usd', String(hosted.usd)], notes: [] };
  }
  // Another server's prices are unknown, and a budget in dollars would be refused.
  const calls = CALLS_PER_ROW * Math.min(rows, HOSTED_ROWS);
  const note = 'OPENAI_BASE_URL is set; after `openai:`, name a model that this server has.';
  return { ...common, budget: ['--budget-calls', String(calls)], notes: [note] };
}

/** A student needs every row, and the teacher is the model to beat. Its price is unknown where the server is another's. */
function teacherFlags(rows: number, environment: Environment, teacher: string) {
  const providerOf = (model: string) => model.slice(0, model.indexOf(':'));
  const isElsewhere = providerOf(teacher) === 'openai' && environment.OPENAI_BASE_URL;
  const cheap = isElsewhere
    ? undefined
    : HOSTED.find(({ model }) => providerOf(model) === providerOf(teacher));
  const budget = cheap
    ? ['--budget-usd', String(TEACHER_USD)]
    : ['--budget-calls', String(CALLS_PER_ROW * rows)];
  const rival = cheap && cheap.model !== teacher ? ['--model', cheap.model] : [];
  return {
    model: teacher,
    maxRows: rows,
    targets: TARGETS,
    budget: [...rival, ...budget],
    notes: [] as string[],
  };
}

/** A first `grow` for a domain with this many distinct rows: short, cheap, and with a target that they can certify. */
export function nextStep(
  domainPath: string,
  rows: number,
  environment: Environment,
  teacher?: string,
): NextStep {
  const { model, maxRows, targets, budget, notes } = teacher
    ? teacherFlags(rows, environment, teacher)
    : modelFlags(rows, environment);
  const used = Math.min(rows, maxRows);
  const target = targets.find((candidate) => used >= SLACK * fewestRows(candidate)) ?? LOWEST_TARGET;
  const path = domainPath.startsWith('-') ? `./${domainPath}` : domainPath;
  const command = ['espalier', 'grow', path, '--model', model, '--target', String(target), ...budget];
  if (used < rows) {
    command.push('--instances', String(used));
    notes.push(`It uses only ${used} rows, for a quick first result; drop --instances to use all.`);
  }
  if (target < 0.9) {
    const wanted = 10 * Math.ceil((SLACK * fewestRows(0.9)) / 10);
    const limit = used < 2 * fewestRows(target) ? 'may be too few to certify any' : 'can only certify a low';
    notes.push(`${rows} distinct inputs ${limit} target. About ${wanted} would suit a target of 0.9.`);
  }
  return { command, notes };
}

/** Where answers are labels, a student can answer many rows with no call, and embeddings make it far better. */
export function embedderNote(inputs: readonly string[]): string {
  const letters = inputs.slice(0, SAMPLE_ROWS).flatMap((text) => text.slice(0, 200).match(/\p{L}/gu) ?? []);
  const beyondEnglish = letters.filter((letter) => !/[a-z]/i.test(letter));
  const embedder = beyondEnglish.length > letters.length / 100 ? MULTILINGUAL_EMBEDDER : ENGLISH_EMBEDDER;
  return (
    `To answer more rows with no model call, add \`--embedder ${embedder}\` to the command. ` +
    'It runs on this machine, and needs the packages onnxruntime-node and @huggingface/tokenizers.'
  );
}
