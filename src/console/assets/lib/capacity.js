// What is known of a fleet whose cloud does not count its machines.

/** @import { Resource } from "../api/types.js" */
import { number } from "./format.js";

/** @typedef {{least: number, most: number}} Range */

/** @type {(resource: Resource) => Range | undefined} A node pool's bounds. Google reports no count of its nodes. */
export function declaredRange({ type, status }) {
  if (type !== "gcp:container:AzureNodePool" || !status.cloudId) return undefined;
  const inputs = /** @type {{autoscaling?: Record<string, unknown>} | null} */ (status.inputs);
  const { minNodeCount: least, maxNodeCount: most } = inputs?.autoscaling ?? {};
  return typeof least === "number" && typeof most === "number" ? { least, most } : undefined;
}

/** @type {(range: Range) => string} */
export const rangeText = ({ least, most }) => (least === most ? number(most) : `${number(least)}–${number(most)}`);
