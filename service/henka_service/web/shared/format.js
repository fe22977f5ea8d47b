// Numbers, times and names as people read them. Times are shown in the browser's zone.

const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
];
const KEYWORD = /^(inf|nan|on|bool|ignoring|group_left|group_right|atan2|smoothed|anchored)$/i; // PromQL takes none as a name.
const numberFormats = new Map();

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function number(value, digits = 3) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const notation =
    size && (size < 1e-5 || size >= 1e15) ? "scientific" : size >= 1e6 && digits < 7 ? "compact" : "standard";
  const kept = notation === "standard" && size >= 1 ? Math.max(digits, Math.floor(Math.log10(size)) + 1) : digits;
  const key = notation + kept;
  if (!numberFormats.has(key))
    numberFormats.set(key, new Intl.NumberFormat("en", { notation, maximumSignificantDigits: kept }));
  return numberFormats
    .get(key)
    .format(value + 0)
    .replace("-", "−");
}

/** The digits that numbers of this size need to show a difference of `step`. */
export function digitsFor(size, step) {
  const needed = Math.floor(Math.log10(Math.abs(size))) - Math.floor(Math.log10(step)) + 1;
  return Number.isFinite(needed) ? Math.min(Math.max(needed, 3), 15) : 3;
}

export const fixed = (value, decimals = 2) => (value == null ? "–" : value.toFixed(decimals).replace("-", "−"));
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const count = (amount, noun) => `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
export const sentence = (text) =>
  text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1)) + (text.endsWith(".") ? "" : ".");
export const words = (name) => name.replaceAll("_", " ");

/** Unix seconds from RFC 3339. */
export const seconds = (time) => (time == null ? null : Date.parse(time) / 1000);

const dates = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => format.format(time * 1000);
};
export const minute = dates({ hour: "2-digit", minute: "2-digit" });
export const second = dates({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
export const day = dates({ month: "short", day: "numeric" });
export const date = dates({ year: "numeric", month: "short", day: "numeric" });

/** With as much of the date as differs from today's. */
export function moment(time, clock = second) {
  const then = new Date(time * 1000);
  const today = new Date();
  if (then.toDateString() === today.toDateString()) return clock(time);
  return `${(then.getFullYear() === today.getFullYear() ? day : date)(time)}, ${clock(time)}`;
}

/** The largest unit, and the next if that adds much: "45 s", "1 h 30 min", "12 d". */
export function duration(span) {
  const whole = Math.round(span);
  const at = UNITS.findIndex(([, size]) => whole >= size);
  if (at < 0) return span > 0 ? `${Math.round(span * 1000)} ms` : "0 s";
  const [[unit, size], next] = UNITS.slice(at);
  const isExact = next && whole < 3 * size;
  const amount = (isExact ? Math.floor : Math.round)(whole / size);
  const rest = isExact ? Math.floor((whole % size) / next[1]) : 0;
  return `${amount}\u00a0${unit}${rest ? ` ${rest}\u00a0${next[0]}` : ""}`;
}

export function ago(time) {
  const age = Date.now() / 1000 - time;
  return Math.abs(age) < 5 ? "just now" : age < 0 ? `in ${duration(-age)}` : `${duration(age)} ago`;
}

/** A Prometheus selector for this name, which may be null, and these labels. */
export function selector(name, labels = {}) {
  const isPlain = (text) => /^[a-zA-Z_]\w*$/.test(text);
  const isBare = name && isPlain(name) && !KEYWORD.test(name);
  const pairs = [...(name && !isBare ? [["__name__", name]] : []), ...Object.entries(labels)];
  const matchers = pairs.map(
    ([label, value]) => `${isPlain(label) ? label : JSON.stringify(label)}=${JSON.stringify(value)}`,
  );
  return isBare && !pairs.length ? name : `${isBare ? name : ""}{${matchers.join(", ")}}`;
}
