/** The same direction at unit length, or nothing if the numbers have no direction. */
export function unitVector(values: readonly number[] | Float32Array): Float32Array | undefined {
  let squares = 0;
  for (const value of values) squares += value * value;
  const length = Math.sqrt(squares);
  if (!(length > 0 && Number.isFinite(length))) return undefined;
  return new Float32Array(values).map((value) => value / length);
}
