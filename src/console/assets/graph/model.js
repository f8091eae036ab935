// Turns resources into the boxes of a graph. In a large stack, resources that are alike share a box.

/** @import { Resource } from "../api/types.js" */

/**
 * @typedef {object} Box
 * @property {[Resource, ...Resource[]]} members All of one type.
 * @property {number} column To the right of all that it depends on.
 * @property {Set<Box>} dependencies
 */

/** Up to this many resources, each has a box of its own. */
const MOST_UNGROUPED = 40;

/**
 * @typedef {Map<Resource, Resource[]>} Links
 * @param {Resource[]} resources
 * @returns {{dependencies: Links, dependents: Links}} Among these resources alone.
 */
function linksAmong(resources) {
  const named = new Map(resources.map((resource) => [resource.name, resource]));
  /** @type {Links} */
  const dependencies = new Map();
  /** @type {Links} */
  const dependents = new Map(resources.map((resource) => [resource, []]));
  for (const resource of resources) {
    const needed = resource.status.dependencies.flatMap((name) => named.get(name) ?? []);
    dependencies.set(resource, needed);
    for (const dependency of needed) dependents.get(dependency)?.push(resource);
  }
  return { dependencies, dependents };
}

/** @type {(found: Resource[], all: Resource[]) => Resource[]} With all that they need, and all that needs them. */
export function withRelatives(found, all) {
  const reached = Object.values(linksAmong(all)).map((links) => {
    const seen = new Set(found);
    // A loop over a set also visits what is added on the way.
    for (const resource of seen) for (const next of links.get(resource) ?? []) seen.add(next);
    return seen;
  });
  return all.filter((resource) => reached.some((seen) => seen.has(resource)));
}

/** @type {(resources: Resource[]) => Box[]} */
export function boxesOf(resources) {
  const { dependencies, dependents } = linksAmong(resources);
  const columns = columnsOf(dependencies, dependents);
  const isLarge = resources.length > MOST_UNGROUPED;

  /** @type {Map<string, Box>} */
  const boxes = new Map();
  /** @type {Map<Resource, Box>} */
  const boxOf = new Map();
  for (const resource of resources) {
    const column = columns.get(resource) ?? 0;
    const key = isLarge ? `${column} ${resource.type}` : resource.name;
    const box = boxes.get(key) ?? { members: [resource], column, dependencies: new Set() };
    if (boxes.has(key)) box.members.push(resource);
    boxes.set(key, box);
    boxOf.set(resource, box);
  }
  for (const [resource, box] of boxOf) {
    for (const dependency of dependencies.get(resource) ?? []) {
      const earlier = boxOf.get(dependency);
      if (earlier && earlier.column < box.column) box.dependencies.add(earlier);
    }
  }
  return [...boxes.values()];
}

/**
 * The length of the longest chain of dependencies below each resource. It ends on any input: pages of a list that
 * were read either side of a write can form a cycle.
 * @type {(dependencies: Links, dependents: Links) => Map<Resource, number>}
 */
function columnsOf(dependencies, dependents) {
  const unplaced = new Map([...dependencies].map(([resource, needed]) => [resource, needed.length]));
  const columns = new Map([...unplaced].filter(([, count]) => count === 0));
  // Resources join in order of column, so the last dependency to be visited is the deepest.
  for (const [resource, column] of columns) {
    for (const dependent of dependents.get(resource) ?? []) {
      const left = (unplaced.get(dependent) ?? 0) - 1;
      unplaced.set(dependent, left);
      if (left === 0) columns.set(dependent, column + 1);
    }
  }
  return columns;
}
