// The calls that the console makes within one project.

/** @import { Instance, Membership, Operation, Plan, Resource, Revision, Stack } from "./types.js" */
import { collect, json } from "./http.js";

/** Proxies refuse a URL of more than about 8 KiB. */
const LONGEST_CONSENT = 6 * 1024;

/** @type {() => Promise<Membership[]>} The projects that the token has a role in. */
export const memberships = () => collect("/v1/projects", {});

/** @type {(names: string[]) => string[]} Or `*`, where they would not fit. The digest still binds it to the plan. */
function consentTo(names) {
  const query = new URLSearchParams(names.map((name) => ["allowDestroy", name]));
  return query.toString().length > LONGEST_CONSENT ? ["*"] : names;
}

/** @type {(...segments: string[]) => string} */
export const projectPath = (...segments) => `/v1/projects/${segments.map(encodeURIComponent).join("/")}`;

export class ProjectApi {
  #project;
  #signal;

  /**
   * @param {string} project
   * @param {AbortSignal} signal Ends reads. A write is always seen through.
   */
  constructor(project, signal) {
    this.#project = project;
    this.#signal = signal;
  }

  /** @type {(...segments: string[]) => string} */
  #path = (...segments) => projectPath(this.#project, ...segments);

  /** @type {() => Promise<Stack[]>} */
  stacks = () => collect(this.#path("stacks"), { signal: this.#signal });

  /** @type {(stack: string) => Promise<Stack>} */
  stack = (stack) => json(this.#path("stacks", stack), { signal: this.#signal });

  /** @type {(stack: string) => Promise<Resource[]>} */
  resources = (stack) => collect(this.#path("stacks", stack, "resources"), { signal: this.#signal });

  /** @type {(stack: string, name: string) => Promise<Resource>} */
  resource = (stack, name) => json(this.#path("stacks", stack, "resources", name), { signal: this.#signal });

  /** @type {(stack: string, name: string) => Promise<Instance[]>} */
  instances = (stack, name) =>
    collect(this.#path("stacks", stack, "resources", name, "instances"), { signal: this.#signal });

  /** @type {() => Promise<Resource[]>} */
  fleets = () => collect(this.#path("resources"), { query: { fleet: "true" }, signal: this.#signal });

  /** @type {(stack: string, most: number) => Promise<Revision[]>} */
  revisions = (stack, most) => collect(this.#path("stacks", stack, "revisions"), { signal: this.#signal }, most);

  /** @type {(stack: string, number: string) => Promise<Revision>} */
  revision = (stack, number) => json(this.#path("stacks", stack, "revisions", number), { signal: this.#signal });

  /** @type {(query: {stack?: string, active?: "true"}, most: number) => Promise<Operation[]>} */
  operations = (query, most) => collect(this.#path("operations"), { query, signal: this.#signal }, most);

  /** @type {(stack: string) => Promise<boolean>} Whether an operation on it has yet to end. */
  isAtWork = async (stack) => (await this.operations({ stack, active: "true" }, 1)).length > 0;

  /** @type {(id: string) => Promise<Operation>} */
  operation = (id) => json(this.#path("operations", id), { signal: this.#signal });

  /** @type {(stack: string, body: BodyInit) => Promise<Plan>} */
  plan = (stack, body) => json(this.#path("stacks", stack, "plan"), { method: "POST", body, signal: this.#signal });

  /** @type {(stack: string, body: BodyInit, terms: {plan: string, allowDestroy: string[]}) => Promise<Operation>} */
  apply = (stack, body, { plan, allowDestroy }) =>
    json(this.#path("stacks", stack), { method: "PUT", body, query: { plan, allowDestroy: consentTo(allowDestroy) } });

  /** @type {(stack: string) => Promise<Operation>} */
  refresh = (stack) => json(this.#path("stacks", stack, "refresh"), { method: "POST" });

  /** @type {(id: string) => Promise<Operation>} */
  cancel = (id) => json(this.#path("operations", id, "cancel"), { method: "POST" });
}
