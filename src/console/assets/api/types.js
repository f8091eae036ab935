// The API's replies, as far as the console reads them. `/openapi.json` is the full description.

/**
 * @typedef {{code: string, message: string}} Failure
 * @typedef {{path: string, message: string, file?: string, line?: number, column?: number}} Fault
 * @typedef {{code: string, detail: string, errors?: Fault[], plan?: Plan}} Problem
 * @typedef {{name: string, role: "viewer" | "operator" | "admin"}} Membership
 * @typedef {{desired: number, actual: number}} Capacity
 * @typedef {"create" | "update" | "replace" | "delete" | "import" | "none"} Action
 * @typedef {{path: string, before: unknown, after: unknown, forcesReplacement: boolean}} Diff
 * @typedef {{resource: string, type: string, action: Action, destructive: boolean, diff: Diff[]}} Change
 * @typedef {{from: string, to: string}} Rename
 * @typedef {{digest: string, changes: Change[], renames: Rename[], revises: boolean, warnings: string[]}} Plan
 * @typedef {{revision: number, actor: string, operation: string, createdAt: string, document?: object}} Revision
 */

/**
 * @template T
 * @typedef {{items: T[], nextCursor: string | null}} Page
 */

/**
 * @typedef {object} Stack
 * @property {string} name
 * @property {number} revision
 * @property {"changing" | "ready" | "failed"} state
 * @property {number} resourceCount
 * @property {boolean} drifted
 * @property {Record<string, unknown>} outputs
 * @property {Record<string, string>} labels
 * @property {string} driftPolicy
 * @property {boolean} managedBySource
 * @property {string} createdAt
 */

/**
 * @typedef {object} Resource
 * @property {string} name
 * @property {string} stack
 * @property {string} type
 * @property {unknown} properties
 * @property {unknown} options
 * @property {ResourceStatus} status
 */

/**
 * @typedef {object} ResourceStatus
 * @property {string} state
 * @property {string | null} cloudId
 * @property {unknown} inputs
 * @property {unknown} outputs
 * @property {string[]} dependencies
 * @property {Capacity} [capacity]
 * @property {{path: string, desired: unknown, actual: unknown}[]} drift
 * @property {Failure} [error]
 */

/**
 * @typedef {object} Instance
 * @property {string} id
 * @property {string} name
 * @property {string} state
 * @property {string} [size]
 * @property {string} [zone]
 * @property {boolean} [spot]
 * @property {string} [nodeType]
 */

/**
 * @typedef {object} Operation
 * @property {string} id
 * @property {"apply" | "destroy" | "refresh"} kind
 * @property {string} stack
 * @property {number} revision
 * @property {string} actor
 * @property {string} state
 * @property {Record<StepState | "total", number>} counts
 * @property {Failure} [error]
 * @property {string[]} warnings
 * @property {string} createdAt
 * @property {string | null} finishedAt
 * @property {Step[]} [steps]
 */

/**
 * @typedef {"pending" | "running" | "succeeded" | "failed" | "skipped" | "cancelled" | "superseded"} StepState
 */

/**
 * @typedef {object} Step
 * @property {string} resource
 * @property {Action} action
 * @property {StepState} state
 * @property {Failure} [error]
 * @property {string} [startedAt]
 * @property {string} [finishedAt]
 */

export {};
