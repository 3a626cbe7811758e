// Language tags such as "de" and "pt-BR". They come from surveys, links and browsers, and may be anything.

const RIGHT_TO_LEFT = ["Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"];

/** The tag as `Intl` takes it. One that it would throw at stands for English. */
export function localeOf(tag) {
  try {
    return new Intl.Locale(tag);
  } catch {
    return new Intl.Locale("en");
  }
}

const whole = (tag) => tag.toLowerCase();
const primary = (tag) => whole(tag).split("-")[0];
const script = (tag) => localeOf(tag).maximize().script;
const withScript = (tag) => `${primary(tag)}-${script(tag)}`;

/** The tag on offer that is nearest to the first wanted language that has one. */
export function nearest(wanted, offered) {
  const alike = (tag) =>
    [whole, withScript, primary].flatMap((part) => offered.filter((one) => part(one) === part(tag)));
  return wanted.filter(Boolean).flatMap(alike)[0];
}

export const directionOf = (tag) => (RIGHT_TO_LEFT.includes(script(tag)) ? "rtl" : "ltr");

/** What a language calls itself, if the browser knows. */
export function ownName(tag) {
  const locale = localeOf(tag);
  const isKnown = locale.language === primary(tag);
  return isKnown ? new Intl.DisplayNames(locale, { type: "language" }).of(locale.baseName) : tag;
}
