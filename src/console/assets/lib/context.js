// What every page is given.

/** @import { Feed } from "../api/feed.js" */
/** @import { ProjectApi } from "../api/project.js" */

/**
 * @typedef {object} Context
 * @property {boolean} mayChange Whether the token is at least an operator's. If not, nothing offers a change.
 * @property {ProjectApi} api
 * @property {Feed} feed
 * @property {AbortSignal} signal Aborted when the user leaves the page.
 * @property {(...segments: (string | number)[]) => string} to An address within the project.
 */

export {};
