import { InputError } from '../core/errors.ts';
import { fingerprint, isRecord } from '../core/json.ts';
import type { StoredCentres, StoredMatrix, StoredStudent } from '../protocol/student.ts';
import type { Centres } from './centres.ts';
import { FeatureSpace, read, type StudentInput } from './features.ts';
import { Matrix } from './matrix.ts';
import {
  type Calibration,
  type Classifier,
  evidenceOf,
  type Prediction,
  predictionOf,
  SIGNS,
} from './predict.ts';

const VERSION = 1;
const LARGEST_CELL = 127;

export interface Student {
  predict(input: StudentInput): Prediction;
}

const toBase64 = (numbers: Int8Array | Int32Array | Float32Array) =>
  Buffer.from(numbers.buffer, numbers.byteOffset, numbers.byteLength).toString('base64');

/** A copy, since a small `Buffer` lies anywhere in a shared pool. */
const fromBase64 = (text: string) => new Uint8Array(Buffer.from(text, 'base64')).buffer;

function storeMatrix(matrix: Matrix): StoredMatrix {
  const cells = new Int8Array(matrix.rows * matrix.columns);
  const scales = Float32Array.from({ length: matrix.rows }, (_, index) => {
    const row = matrix.row(index);
    const scale = row.reduce((largest, cell) => Math.max(largest, Math.abs(cell)), 0) / LARGEST_CELL;
    row.forEach((cell, column) => {
      cells[index * matrix.columns + column] = Math.round(cell / (scale || 1));
    });
    return scale;
  });
  return { cells: toBase64(cells), scales: toBase64(scales) };
}

function loadMatrix(stored: StoredMatrix, emptyMatrix: (columns: number) => Matrix): Matrix {
  const cells = new Int8Array(fromBase64(stored.cells));
  const scales = new Float32Array(fromBase64(stored.scales));
  const columns = cells.length / (scales.length || 1);
  if (!Number.isInteger(columns) || !scales.every(Number.isFinite)) throw new RangeError('bad matrix');
  const matrix = emptyMatrix(columns);
  if (matrix.rows !== scales.length) throw new RangeError('bad matrix');
  scales.forEach((scale, index) => {
    const row = matrix.row(index);
    for (let column = 0; column < columns; column++)
      row[column] = (cells[index * columns + column] ?? 0) * scale;
  });
  return matrix;
}

const storeCentres = ({ matrix, owners }: Centres): StoredCentres => ({ ...storeMatrix(matrix), owners });

function loadCentres(stored: StoredCentres, dimensions: number): Centres {
  const matrix = loadMatrix(stored, (columns) => new Matrix(dimensions, columns));
  if (matrix.columns !== stored.owners.length) throw new RangeError('bad centres');
  return { matrix, owners: stored.owners };
}

export function storeStudent(
  { labels, several, mayBeEmpty, space, weights, centres, names }: Classifier,
  calibration: Calibration,
  { features, embedder }: Pick<StoredStudent, 'features' | 'embedder'>,
): StoredStudent {
  const content = {
    version: VERSION,
    labels: [...labels],
    several,
    mayBeEmpty,
    features,
    ...(embedder && features !== 'ngrams' && { embedder }),
    dimensions: space.meanVector.length,
    ...calibration,
    meanVector: toBase64(space.meanVector),
    hashes: toBase64(space.hashes),
    rarities: toBase64(space.rarities),
    weights: storeMatrix(weights),
    centres: storeCentres(centres),
    names: storeCentres(names),
  };
  return { ...content, checksum: fingerprint(content) };
}

function unpack({ checksum, ...stored }: StoredStudent): Student {
  if (checksum !== fingerprint(stored)) throw new RangeError('bad checksum');
  const { labels, several, mayBeEmpty, features, dimensions } = stored;
  const space = new FeatureSpace(
    new Float32Array(fromBase64(stored.meanVector)),
    new Int32Array(fromBase64(stored.hashes)),
    new Float32Array(fromBase64(stored.rarities)),
  );
  const weights = loadMatrix(stored.weights, (columns) => space.emptyWeights(columns));
  const partsFit =
    weights.columns === labels.length &&
    space.meanVector.length === dimensions &&
    space.rarities.length === space.hashes.length + 1 &&
    stored.confidenceWeights.length === SIGNS &&
    stored.confidenceOffsets.length === labels.length &&
    [...stored.confidenceWeights, ...stored.confidenceOffsets, ...stored.unlikeness].every(Number.isFinite);
  if (!partsFit) throw new RangeError('bad lengths');
  const classifier = {
    labels,
    several,
    mayBeEmpty,
    space,
    weights,
    centres: loadCentres(stored.centres, dimensions),
    names: loadCentres(stored.names, dimensions),
  };
  return {
    predict: (input) =>
      predictionOf(evidenceOf(classifier, read(input, features, dimensions, 'student')), stored),
  };
}

/** Checks and unpacks a student, which takes some milliseconds: keep the result. Errors name `place`. */
export function loadStudent(stored: StoredStudent, place = 'student'): Student {
  if (isRecord(stored) && stored.version > VERSION) {
    const problem = `the student has format ${stored.version}, and this version of Espalier reads up to ${VERSION}`;
    throw new InputError(place, problem, 'Upgrade Espalier.');
  }
  try {
    return unpack(stored);
  } catch (cause) {
    const remedy = 'Restore the protocol from a copy, or grow it again.';
    throw new InputError(place, 'the student is damaged, or was edited', remedy, { cause });
  }
}
