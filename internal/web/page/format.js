// Numbers, times and durations, in the reader's locale.

const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 4 });
const small = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });

export const exact = (n) => whole.format(n);

// rough fits any number into about ten characters.
export const rough = (n) => (n < 10 ? small : n < 1e8 ? whole : short).format(n);

export const plural = (n, noun) => `${exact(n)} ${noun}${n === 1 ? "" : "s"}`;

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

// minute adds the weekday to a time that is not today's.
export function minute(time) {
  const date = new Date(time);
  const weekday = date.toDateString() === new Date().toDateString() ? undefined : "short";
  return date.toLocaleTimeString(undefined, { weekday, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

export const second = (time) => new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" });

// minutesIn reads a Go duration such as "1h30m0s".
export function minutesIn(duration) {
  const parts = [...duration.matchAll(/([\d.]+)([hms])(?![a-z])/g)];
  return parts.reduce((sum, [, n, unit]) => sum + n * { h: 60, m: 1, s: 1 / 60 }[unit], 0);
}
