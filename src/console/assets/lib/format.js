// Numbers, times and type tokens in words.

const relative = new Intl.RelativeTimeFormat("en");
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];
const CLOUDS = new Map([
  ["azapi", "Azure"],
  ["azure", "Azure"],
  ["azure-native", "Azure"],
  ["gcp", "Google Cloud"],
  ["alicloud", "Alibaba Cloud"],
]);

/** @type {(value: number) => string} */
export const number = new Intl.NumberFormat("en").format;

/** @type {(a: string, b: string) => number} Puts `web-2` before `web-10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: string) => string} */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(timestamp: string) => string} */
export function ago(timestamp) {
  const seconds = (Date.now() - Date.parse(timestamp)) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? relative.format(-Math.floor(seconds / unit[1]), unit[0]) : "just now";
}

/** @type {(from: string, until: string | null | undefined) => string} Until now, if it has no end yet. */
export function elapsed(from, until) {
  const ms = Math.max(0, (until ? Date.parse(until) : Date.now()) - Date.parse(from));
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds < 1) return `${ms} ms`;
  if (seconds < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (minutes < 1) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @type {(token: string) => string} `Subnet`, for `azure:network:Subnet`. */
export const shortType = (token) => token.slice(token.lastIndexOf(":") + 1);

/** @type {(token: string) => string} */
export const cloudOf = (token) => CLOUDS.get(token.slice(0, token.indexOf(":"))) ?? "No cloud";
