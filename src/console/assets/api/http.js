// Requests to the API, and the one kind of error that they throw.

/** @import { Page, Problem } from "./types.js" */
import { reportRefused, token } from "./session.js";

/** @typedef {Record<string, string | string[] | undefined>} Query */
/** @typedef {{method?: string, query?: Query, body?: BodyInit, accept?: string, signal?: AbortSignal}} Options */

const LARGEST_PAGE = 1000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 when no reply came.
   * @param {Problem} problem
   */
  constructor(status, problem) {
    super(problem.detail);
    this.status = status;
    this.problem = problem;
  }
}

/**
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<Response>} A successful one.
 */
export async function send(path, { method, query = {}, body, accept = "application/json", signal }) {
  const url = new URL(path, location.origin);
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  url.search = new URLSearchParams(pairs).toString();
  const bearer = token();
  const headers = { accept, authorization: `Bearer ${bearer}` };
  const response = await fetch(url, { method, body, headers, signal }).catch(() => {
    throw new ApiError(0, { code: "Unreachable", detail: "The server did not answer." });
  });
  if (response.ok) return response;

  const { status } = response;
  if (status === 401) reportRefused(bearer);
  // A proxy in front of the server has errors of its own.
  const isProblem = response.headers.get("content-type") === "application/problem+json";
  throw new ApiError(status, isProblem ? await response.json() : { code: "Http", detail: `HTTP status ${status}.` });
}

/**
 * @template T
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<T>}
 */
export async function json(path, options) {
  return (await send(path, options)).json();
}

/**
 * Reads a collection page by page.
 * @template T
 * @param {string} path
 * @param {Options} options
 * @param {number} most
 * @returns {Promise<T[]>}
 */
export async function collect(path, options, most = Infinity) {
  /** @type {T[]} */
  const items = [];
  /** @type {string | undefined} */
  let cursor;
  do {
    const limit = String(Math.min(LARGEST_PAGE, most - items.length));
    /** @type {Page<T>} */
    const page = await json(path, { ...options, query: { ...options.query, limit, cursor } });
    items.push(...page.items);
    cursor = page.nextCursor ?? undefined;
  } while (cursor && items.length < most);
  return items;
}
