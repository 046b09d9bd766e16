import { type Cost, NO_COST } from '../core/cost.ts';
import { queryOf } from '../experience/examples.ts';
import { nearestByMeaning } from '../experience/meaning.ts';
import { wordsOf } from '../experience/retrieve.ts';
import type { Embedder, Embedding } from '../model/embed/types.ts';
import { embeddersOf } from '../protocol/bounds.ts';
import { placeOf, refuse } from '../protocol/check.ts';
import { actionsOf, type CarriedStudent, type Protocol } from '../protocol/types.ts';
import type { StudentInput } from '../student/features.ts';
import type { Prediction } from '../student/predict.ts';
import { loadStudent, type Student } from '../student/stored.ts';
import type { Environment, Task } from './types.ts';

/** What a protocol's student and embedder make of a row. It is worked out once, before the tree runs. */
export interface Insight {
  prediction?: Prediction;
  /** Places among the protocol's examples and among its lessons, the nearest in meaning first. */
  examples?: number[];
  lessons?: number[];
  cost: Cost;
  ms: number;
}

/** A search and its test meet each row under many candidates, which share their embedder and their student. */
const embeddings = new WeakMap<Embedder, WeakMap<Task, Embedding>>();
const students = new WeakMap<CarriedStudent, { student: Student; predictions: WeakMap<Task, Prediction> }>();

export async function embeddingOf(embedder: Embedder, task: Task, signal?: AbortSignal): Promise<Embedding> {
  const known = embeddings.get(embedder) ?? new WeakMap<Task, Embedding>();
  embeddings.set(embedder, known);
  const embedding = known.get(task) ?? (await embedder.embed(queryOf(task.fields), { signal }));
  known.set(task, embedding);
  return embedding;
}

/** What a student reads of a task. */
export async function studentInputOf(task: Task, embedder: Embedder | undefined): Promise<StudentInput> {
  return { fields: task.fields, vector: embedder && (await embeddingOf(embedder, task)).vector };
}

/** Throws `InputError` if the student is damaged. */
function predictorOf(carried: CarriedStudent, { outOfFold }: Environment) {
  const loaded = students.get(carried) ?? {
    student: loadStudent(carried.classifier, placeOf(carried)),
    predictions: new WeakMap<Task, Prediction>(),
  };
  students.set(carried, loaded);
  const { student, predictions } = loaded;
  return (task: Task, vector: Float32Array | undefined): Prediction => {
    const heldOut = outOfFold?.get(carried)?.get(task.key);
    if (heldOut) return heldOut;
    const prediction = predictions.get(task) ?? student.predict({ fields: task.fields, vector });
    predictions.set(task, prediction);
    return prediction;
  };
}

/** Gives nothing for a protocol that has neither a student nor an embedder. */
export function compileInsight(
  protocol: Protocol,
  environment: Environment,
): ((task: Task, signal: AbortSignal | undefined) => Promise<Insight>) | undefined {
  const predict = protocol.student && predictorOf(protocol.student, environment);
  const [wanted] = embeddersOf(protocol);
  if (!wanted)
    return predict && (async (task) => ({ prediction: predict(task, undefined), cost: NO_COST, ms: 0 }));
  const retrievers = actionsOf(protocol).filter(({ embedder }) => embedder);
  const examples = retrievers.some((action) => action.examples) ? protocol.examples : undefined;
  const lessons = retrievers.some((action) => action.lessons) ? protocol.lessons : undefined;

  return async (task, signal) => {
    const embedder = await environment.embedder?.(wanted.name);
    if (!embedder) return refuse(protocol, 'no embedder can be used here', 'Remove it.');
    const { vector, cost, ms } = await embeddingOf(embedder, task, signal);
    return {
      prediction: predict?.(task, vector),
      examples:
        examples && (await nearestByMeaning(embedder, examples, ({ input }) => queryOf(input), vector)),
      lessons: lessons && (await nearestByMeaning(embedder, lessons, wordsOf, vector)),
      cost,
      ms,
    };
  };
}
