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

const FRACTION = /^(-?\d+)\/(\d+)$/;

/** What a canonical number or a fraction is worth, or NaN. */
export function sizeOf(number: string): number {
  const [, numerator, denominator] = FRACTION.exec(number) ?? [];
  return denominator ? Number(numerator) / Number(denominator) : Number(canonicalNumber(number));
}
