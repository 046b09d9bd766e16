/** A number as a workbook holds it. What the sheet shows may be rounded, or a date. */
export interface StoredNumber {
  value: number;
  /** Nothing stands for General. */
  format?: string;
}

/** One row of a CSV file or a sheet, and the lines on which it starts and ends. */
export interface Cells {
  cells: string[];
  line: number;
  lastLine: number;
  /** The positions of formulas that have no result. */
  uncalculated?: number[];
  /** By position. */
  numbers?: StoredNumber[];
}

export const isFilled = (cell: string): boolean => cell.trim() !== '';
export const isBlank = (cells: readonly string[]): boolean => !cells.some(isFilled);
export const filledCount = (cells: readonly string[]): number => cells.filter(isFilled).length;
