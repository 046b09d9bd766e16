const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

/** Lower-case words. Scripts that are written without spaces give one term per character. */
export function termsOf(text: string): string[] {
  const terms =
    /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}])+/gu;
  return text.toLowerCase().match(terms) ?? [];
}

/**
 * Ranks texts against a query by BM25. It picks the examples and lessons of certified protocols, so its
 * ranking must never change; that is why it is no dependency.
 */
export class TextIndex {
  private readonly postings = new Map<string, { documents: number[]; counts: number[] }>();
  private readonly lengths: number[] = [];
  private totalLength = 0;

  constructor(texts: Iterable<string> = []) {
    for (const text of texts) this.add(text);
  }

  /** Returns the text's index, counting from 0. */
  add(text: string): number {
    const document = this.lengths.length;
    const terms = termsOf(text);
    for (const term of terms) {
      const posting = this.postings.get(term) ?? { documents: [], counts: [] };
      this.postings.set(term, posting);
      if (posting.documents.at(-1) === document) posting.counts.push((posting.counts.pop() ?? 0) + 1);
      else {
        posting.documents.push(document);
        posting.counts.push(1);
      }
    }
    this.lengths.push(terms.length);
    this.totalLength += terms.length;
    return document;
  }

  /** The indexes of the best `limit` texts that share a term with the query: best first, then oldest first. */
  search(query: string, limit: number): number[] {
    const scores = this.score(query);
    const best: number[] = [];
    const scoreAt = (rank: number) => scores[best[rank] ?? -1] ?? 0;
    scores.forEach((score, document) => {
      if (score === 0 || (best.length === limit && score <= scoreAt(limit - 1))) return;
      let rank = best.length;
      while (rank > 0 && scoreAt(rank - 1) < score) rank--;
      best.splice(rank, 0, document);
      if (best.length > limit) best.pop();
    });
    return best;
  }

  private score(query: string): Float64Array {
    const size = this.lengths.length;
    const meanLength = this.totalLength / size;
    const scores = new Float64Array(size);
    for (const term of new Set(termsOf(query))) {
      const { documents = [], counts = [] } = this.postings.get(term) ?? {};
      const rarity = Math.log(1 + (size - documents.length + 0.5) / (documents.length + 0.5));
      documents.forEach((document, index) => {
        const count = counts[index] ?? 0;
        const damping =
          SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * (this.lengths[document] ?? 0)) / meanLength);
        scores[document] = (scores[document] ?? 0) + (rarity * count * (SATURATION + 1)) / (count + damping);
      });
    }
    return scores;
  }
}
