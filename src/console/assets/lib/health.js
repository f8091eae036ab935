// What a state means for whoever is watching. Each tone has a colour and a mark of its own.

/** @import { Resource, Stack } from "../api/types.js" */

/** @typedef {"bad" | "warn" | "busy" | "idle" | "good"} Tone */

/** @type {Record<Tone, string[]>} The most pressing first. */
const STATES = {
  bad: ["failed"],
  warn: ["drifted", "skipped"],
  busy: ["changing", "creating", "updating", "replacing", "deleting", "running"],
  idle: ["pending", "queued", "cancelled", "superseded"],
  good: ["ready", "succeeded"],
};
const BY_URGENCY = Object.values(STATES).flat();
const TONES = /** @type {Tone[]} */ (Object.keys(STATES));

/** @type {(state: string) => Tone} */
export const toneOf = (state) => TONES.find((tone) => STATES[tone].includes(state)) ?? "idle";

/** @type {(a: string, b: string) => number} */
export const byUrgency = (a, b) => BY_URGENCY.indexOf(a) - BY_URGENCY.indexOf(b);

/** @type {(state: string, drifted: boolean) => [string, ...string[]]} What has drifted is not called ready. */
function withDrift(state, drifted) {
  if (!drifted) return [state];
  return state === "ready" ? ["drifted"] : [state, "drifted"];
}

/** @type {(stack: Stack) => string[]} */
export const statesOfStack = ({ state, drifted }) => withDrift(state, drifted);

/** @type {(resource: Resource) => [string, ...string[]]} */
export const statesOfResource = ({ status }) => withDrift(status.state, status.drift.length > 0);

/** @type {(resource: Resource) => string} Its state in one word. */
export const healthOf = (resource) => statesOfResource(resource)[0];

/** @type {(states: string[]) => [string, number][]} How many there are of each, the most pressing first. */
export const tally = (states) =>
  [...Map.groupBy(states, (state) => state)]
    .sort(([a], [b]) => byUrgency(a, b))
    .map(([state, all]) => [state, all.length]);
