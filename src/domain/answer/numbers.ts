const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const GROUPED = /^[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?$/;

/** One spelling for a decimal number, worked out on its digits so that none is lost. */
export function canonicalNumber(text: string): string | undefined {
  const plain = text.replace(/^−/, '-');
  const match = DECIMAL.exec(GROUPED.test(plain) ? plain.replaceAll(',', '') : plain);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent = '0'] = match;
  if (whole + fraction === '') return undefined;
  const point = whole.length + Number(exponent);
  const digits = '0'.repeat(Math.max(0, -point)) + (whole + fraction).padEnd(point, '0');
  const cut = Math.max(0, point);
  let end = digits.length;
  while (end > cut && digits[end - 1] === '0') end--;
  const size =
    (digits.slice(0, cut).replace(/^0+/, '') || '0') + (end > cut ? `.${digits.slice(cut, end)}` : '');
  return sign === '-' && size !== '0' ? `-${size}` : size;
}

const NUMBER_IN_TEXT =
  /(?:(?<![\w)])[-−][$€£]?)?(?:\d{1,3}(?:,\d{3}(?!\d)){1,20}|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?(?:e[+-]?\d{1,3}\b)?(?:\/\d+)?/gi;

/** The numbers in a text, in their canonical spelling. A fraction stays one item, as written. */
export function numbersIn(text: string): string[] {
  return (text.match(NUMBER_IN_TEXT) ?? []).map(
    (found) => canonicalNumber(found.replace(/[$€£]/, '')) ?? found,
  );
}
