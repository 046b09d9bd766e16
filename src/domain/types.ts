import type { Json, JsonObject, MaybePromise } from '../core/json.ts';

/** A whole row, answer key included. Only graders and trainers may hold one. */
export type Instance = JsonObject;

/** The fields of an instance that a protocol may see. */
export type Fields = JsonObject;

/** A model's reply, cleaned of reasoning blocks and code fences. */
export interface Answer {
  text: string;
  /**
   * What is graded, and what the user gets: the label, number or other value that the rules compare. Where they
   * compare none, it is the JSON object or array that `text` holds, or else `text`.
   */
  value: Json;
  /** The JSON in `text` or else all of it, where that is not `value`. A protocol's later steps read this. */
  body?: Json;
  /** Two answers are the same, for votes, when their keys are equal. */
  key: string;
}

export interface Verdict {
  passed: boolean;
  code?: string;
  message?: string;
  /** Set on a failure of form (not JSON, not one of the labels) rather than of content. */
  malformed?: boolean;
  /** Which fields of a JSON answer match the key, where a rule compares them. */
  fields?: Record<string, boolean>;
}

/** A rule that a model decides. It grades an answer that has passed every other rule. */
export interface JudgeRule {
  model: string;
  /** The judge's output cap, if the rule sets one. */
  maxTokens?: number;
  /** What a good answer is, with the instance's fields filled in. */
  criterion(instance: Instance): string;
}

/** The model whose answer to the plain prompt is a row's key. */
export interface Teacher {
  model: string;
  /** The column that holds replies that it has already given, if there is one. */
  logColumn: string | undefined;
  loggedReply(instance: Instance): string | undefined;
  /** A copy of the instance whose key is this answer. */
  withKey(instance: Instance, answer: Answer): Instance;
}

export interface Slice {
  name: string;
  /** Whether it reads visible fields only, so that a protocol may route on it. */
  runtime: boolean;
}

/**
 * How to read and write answers that are labels. Equal labels are equal text: each is spelled as its `one_of` rule
 * spells it or, where no rule lists it, as `normalize` does (in lower case, by default).
 */
export interface Classes {
  /** Absent if no rule lists them. The keys then tell which there are, and whether they are few enough. */
  labels: readonly string[] | undefined;
  /** Whether an answer is a set of labels, perhaps empty, and not exactly one. */
  several: boolean;
  /** The field of a JSON answer that holds the labels, if they are not the answer itself. */
  field: string | undefined;
  /** Whether labels alone make an answer. If not, `replyFor` leaves out fields that the rules ask for. */
  isWholeAnswer: boolean;
  /** The label that one value names, such as a label typed on the command line. */
  labelOf(value: Json): string | undefined;
  /** An answer's labels, sorted; `undefined` if it gives something that is no label. */
  labelsOf(answer: Answer): string[] | undefined;
  /** A reply that gives these labels. */
  replyFor(labels: readonly string[]): string;
}

export type Turn = { role: 'system' | 'user' | 'assistant'; content: string };

/** A prompt of several messages. */
export interface Conversation {
  /** The visible field that holds a row's own earlier turns. A row may lack it. */
  turnsColumn: string | undefined;
  /** The system message, the earlier turns, and last the filled-in `taskTemplate`. */
  messagesOf(fields: Fields): Turn[];
}

/** What a running protocol may know of a domain. Nothing here reads an answer key. */
export interface DomainView {
  name: string;
  /** The instance fields that the prompt names or `visible` lists. */
  visible: readonly string[];
  /** The output cap, if the domain sets one. */
  maxTokens: number | undefined;
  /** The allowed answers, when a `one_of` rule lists them for the whole answer. */
  labels: readonly string[] | undefined;
  /** Set if an answer, or one field of it, is a label or a set of labels. */
  classes: Classes | undefined;
  /** A JSON Schema for constrained output: `{ enum: labels }`, a schema rule's, or one made of field names. */
  answerSchema: JsonObject | undefined;
  /** Whether answers are JSON objects, so that a vote can be held per field. */
  hasFields: boolean;
  /** Whether any rule can run inside a protocol. */
  hasChecks: boolean;
  slices: readonly Slice[];
  /** Set if the domain has `system` or `turns`. */
  conversation?: Conversation;
  /** The whole prompt as one text: the filled-in `taskTemplate`, after any messages that come before it. */
  render(fields: Fields): string;
  read(replyText: string): Answer;
  /** The key by which values are compared: whole answers, or those of one `field`. */
  keyOf(value: Json, field?: string): string;
  /** Runs the run-time rules; `message` is the critic's. Throws `VerifierError` if a rule breaks. */
  check(answer: Answer, fields: Fields): MaybePromise<Verdict>;
  /** Runs only the run-time rules of form. */
  checkFormat(answer: Answer, fields: Fields): Verdict;
  /** The first run-time slice that holds, or `other`. */
  routeOf(fields: Fields): string;
}

/** A task in which each answer gives the next state. States are instances. */
export interface Chain {
  /** The first state of a chain made from `parameters`, such as `{ disks: 20 }`. */
  start(parameters: JsonObject): Instance;
  /** The state after `answer`, or `null` at the end. Throws `VerifierError` if the answer cannot be applied. */
  next(state: Instance, answer: Answer): Instance | null;
  /** The number of steps from `start`, if known. */
  length(start: Instance): number | undefined;
}

export interface DatasetReading {
  /** Replaces the domain's `dataset.encoding`. */
  encoding?: string;
  /** Told of each thing that was assumed about the file. */
  warn?: (warning: string) => void;
}

/** How a dataset's rows stand for the inputs to come. */
export interface Sampling {
  /** `traffic` counts equal inputs as often as they occur. */
  repeats: 'distinct' | 'traffic';
  /** The column whose equal values stay on one side of the split. */
  group?: string;
  /** The column by which the newest rows are sealed. */
  time?: string;
}

/** A row of a sheet from `label` that a person has labelled. */
export interface SheetRow {
  /** The key of its input, and in traffic which request with that input it is. */
  input: string;
  repeat: number;
  picked: 'random' | 'unsure' | 'doubted';
  labels: string[];
  instance: Instance;
  place: string;
}

/** The sheets that `dataset.labels` names. */
export interface Sheets {
  /** Whether the dataset has rows beside theirs. */
  hasOwnRows: boolean;
  labelled(): Promise<SheetRow[]>;
  /** For a domain with a teacher: the same task with the sheets' random rows, and people's labels as the keys. */
  gradedByPeople?: () => Domain;
}

export interface Domain extends DomainView {
  description: string;
  /** Covers all that decides a prompt or a verdict, and no rows, so that fresh rows keep a certificate valid. */
  hash: string;
  /** The version of each built-in grader that its verdicts depend on. These are not in `hash`. */
  graders: Record<string, number>;
  /** Whether all its rules are of form, so that an answer which passes is well formed, and perhaps not right. */
  checksOnlyForm: boolean;
  judges: readonly JudgeRule[];
  /** With one, an instance has no key until it is given the teacher's answer. */
  teacher?: Teacher;
  chain: Chain | undefined;
  /** Whether instances come from a generator, which can make as many as are asked for. */
  generated: boolean;
  sampling: Sampling;
  sheets?: Sheets;
  /**
   * The labelled instances: every row of a dataset, or `count` from a generator (the same ones each time).
   * Rejects with `InputError`, naming the line, at a missing label or, except in traffic, an input with two labels.
   */
  instances(count: number, reading?: DatasetReading): Promise<Instance[]>;
  /** Keeps the visible fields. Throws `InputError`, at `place`, if one is missing. */
  fieldsOf(instance: Instance, place?: string): Fields;
  /** Runs every rule but the judges; `message` is the critic's. Throws `VerifierError` if a rule breaks. */
  grade(answer: Answer, instance: Instance): MaybePromise<Verdict>;
  /** A right answer as a model should write it, if the instance holds one. */
  solutionOf(instance: Instance): string | undefined;
  /** The labels of an instance's key, as `classes.labelsOf` gives those of an answer. */
  keyLabelsOf(instance: Instance): string[] | undefined;
  /** The first slice that holds, or `other`. */
  sliceOf(instance: Instance): string;
}
