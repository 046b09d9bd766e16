/** Each line holds the spellings of one unit, in the singular. A sign such as `$` is on several lines. */
const SPELLINGS = `
  % percent pct
  ° degree deg
  °c c celsius degreecelsius degreec °celsius ℃ ° degree
  °f f fahrenheit degreefahrenheit degreef °fahrenheit ℉ ° degree
  rad radian
  k kelvin
  mm millimeter millimetre
  cm centimeter centimetre 厘米
  m meter metre 米 м
  km kilometer kilometre 公里 千米 км
  in inch inches
  ft foot feet
  yd yard
  mi mile
  µg μg mcg microgram
  mg milligram
  g gram gramme 克 г
  kg kilogram kilo 千克 公斤 кг
  t ton tonne
  oz ounce
  lb lbs pound
  ml milliliter millilitre
  l liter litre
  gal gallon
  ms millisecond
  s sec second 秒
  min minute 分钟
  h hr hour 小时
  d day 天
  wk week
  mo month
  y yr year 年
  mph mi/h
  kph kmh km/h
  w watt
  kw kilowatt
  kwh
  v volt
  j joule
  kj kilojoule
  cal calorie
  kcal kilocalorie calorie
  kb kilobyte
  mb megabyte
  gb gigabyte
  tb terabyte
  ¢ cent
  usd us$ $ dollar 美元
  cad ca$ c$ $ dollar
  aud au$ a$ $ dollar
  eur € euro
  gbp £ pound
  chf fr franc
  jpy ¥ yen 円
  cny rmb ¥ yuan 元
  inr ₹ rs rupee
  krw ₩ won 원`;

const UNITS = SPELLINGS.trim()
  .split('\n')
  .map((line) => line.trim().split(' '));
const CODES = Intl.supportedValuesOf('currency');
const KNOWN = new Set(UNITS.flat());
const SI_SYMBOL = /^[kMGmµμn]?(?:Pa|Hz|mol|[ANVWΩ])$/;

/** A pattern for what may stand before an amount. */
export const CURRENCY = String.raw`(?:[A-Z]{0,2}\p{Sc}|(?:${CODES.join('|')}|RMB|BTC|RM|Rp|Rs|Fr|kr|zł)\.?)`;

const PER = /^(.+?)(?:\/| per )(.+)$/;
const SQUARE = /^(?:square|sq\.?) ?(.+)|^(\D+?)(?:\^?2|²)$/;
const CUBIC = /^cubic ?(.+)|^(\D+?)(?:\^?3|³)$/;

/** A word as it is, and as it would be in the singular. */
function formsOf(word: string): string[] {
  const joined = word.replace(/[\s.]/g, '').replace(/^degrees/, 'degree');
  return [joined, joined.replace(/(?<=..)s$/, ''), joined.replace(/(?<=[sxh])es$/, '')];
}

/** Every unit that a spelling may mean. */
function meaningsOf(unit: string): string[] {
  // `MW` is no `mW`.
  const text = /^M[A-Z]?[WVJ]|^MA$/.test(unit) ? `mega${unit.slice(1).toLowerCase()}` : unit.toLowerCase();
  const [, above, below] = PER.exec(text) ?? [];
  if (above && below)
    return meaningsOf(above).flatMap((top) => meaningsOf(below).map((end) => `${top}/${end}`));
  const power = SQUARE.exec(text) ?? CUBIC.exec(text);
  if (power)
    return meaningsOf(power[1] ?? power[2] ?? '').map((base) => `${base}^${SQUARE.test(text) ? 2 : 3}`);
  const forms = formsOf(text);
  return [...forms, ...UNITS.filter((line) => forms.some((form) => line.includes(form))).flatMap(ownNames)];
}

/** A line's first spelling, and any that is made of other units. */
const ownNames = (spellings: string[]) =>
  spellings.filter((name, index) => index === 0 || name.includes('/'));

/** A code counts only in capitals: `CUP` is the Cuban peso, and a cup is not. */
export const isCurrency = (unit: string): boolean =>
  /\p{Sc}/u.test(unit) ||
  CODES.includes(unit) ||
  meaningsOf(unit).some((meaning) => KNOWN.has(meaning) && CODES.includes(meaning.toUpperCase()));

/** Whether a word is a unit of measure or a currency, and not just the next word of a sentence. */
export const isUnit = (word: string): boolean =>
  isCurrency(word) ||
  SI_SYMBOL.test(word) ||
  meaningsOf(word).some((meaning) => KNOWN.has(meaning.split(/[/^]/, 1)[0] ?? ''));

/** These stand where a unit might, and change the number or its sign. */
export const MODIFIER =
  /^(?:or|and|plus|minus|negative|cr|dr|credit|debit|loss|deficit|overdrawn|below|less|squared|cubed|factorial|pi|π|half|halves|thirds|(?:four|fif|six|seven|eigh|nin|ten|hundred)ths|hundreds?|thousands?|[a-z]{1,2}illions?)$/i;

/** What may be said of a number besides its size. */
export interface Qualifiers {
  unit?: string;
  /** The variable, as in `x = 5`. */
  name?: string;
}

/** "Dollars per day" are still dollars, and "eggs per day" eggs, but "miles per hour" are no miles. */
function withoutPeriod(unit: string): string {
  const [, above] = PER.exec(unit) ?? [];
  return above && (isCurrency(above) || !isUnit(above)) ? above : unit;
}

/** A unit or a name may be left out, but two that are stated must be the same. */
export function qualifiersAgree(one: Qualifiers, another: Qualifiers): boolean {
  if (one.name && another.name && one.name !== another.name) return false;
  if (!one.unit || !another.unit || one.unit === another.unit) return true;
  const units = [one.unit, another.unit];
  const [meanings = [], others = []] = units
    .map((unit) => (units.every((each) => PER.test(each)) ? unit : withoutPeriod(unit)))
    .map(meaningsOf);
  return others.some((meaning) => meanings.includes(meaning));
}
