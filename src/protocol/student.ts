export type StudentFeatures = 'ngrams' | 'embedding' | 'both';

/** Says which embedder made a student's vectors. The student only carries it. */
export interface StudentEmbedder {
  name: string;
  fingerprint: string;
}

/** Base64 of one signed byte for each cell, row by row, and of one 32-bit float for each row that scales it. */
export interface StoredMatrix {
  cells: string;
  scales: string;
}

/** A column for each vector, and a row for each dimension. */
export interface StoredCentres extends StoredMatrix {
  /** The index of each vector's label. */
  owners: number[];
}

/** A fitted student as plain JSON. It holds no training text. Binary numbers are little-endian. */
export interface StoredStudent {
  /** Fixes how inputs become features, as well as this layout. */
  version: number;
  labels: string[];
  /** Whether any number of labels may hold at once. */
  several: boolean;
  /** Whether some training row had no label. If none had, every answer has one. */
  mayBeEmpty: boolean;
  features: StudentFeatures;
  embedder?: StudentEmbedder;
  /** The length of a vector; 0 with n-grams alone. */
  dimensions: number;
  /** Base64 of 32-bit floats: the mean of the training vectors. */
  meanVector: string;
  /** Base64 of 32-bit integers: the hashes of the n-grams that it knows. */
  hashes: string;
  /** Base64 of 32-bit floats: how rare each of those is, and then how rare an unknown one is. */
  rarities: string;
  /** A column for each label. A row for the bias, then for each dimension, then for each n-gram. */
  weights: StoredMatrix;
  /** The means of clusters of the training vectors. */
  centres: StoredCentres;
  /** The vectors of the labels' names. */
  names: StoredCentres;
  /** The log-odds that an answer is right, as weights on the signs of that. */
  confidenceWeights: number[];
  /** Added to those log-odds, by the likeliest label. */
  confidenceOffsets: number[];
  /** Evenly spaced quantiles of how unlike the other rows a training row is. */
  unlikeness: number[];
  /** The fingerprint of all the rest. */
  checksum: string;
}
