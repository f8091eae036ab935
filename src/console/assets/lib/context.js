// What every page is given.

/** @import { Feed } from "../api/feed.js" */
/** @import { ProjectApi } from "../api/project.js" */

/**
 * @typedef {object} Context
 * @property {string} project
 * @property {ProjectApi} api
 * @property {Feed} feed
 * @property {AbortSignal} signal Aborted when the user leaves the page.
 * @property {(...segments: (string | number)[]) => string} to An address within the project.
 */

export {};
