/** What the `everything` example must pass in one revision, and what Toolgrain leaves out. */
export interface Scope {
  /** How many of the scenarios that the suite requires must pass. */
  required: number;
  /** Scenarios that the suite runs without scoring them, and that must pass all the same. */
  unscored: string[];
  /** Checks that the suite skips for a server without their feature, and that must succeed. */
  mustRun: string[];
  /** The only scenarios that may fail or warn, each with the reason. */
  leftOut: Record<string, string>;
}

const NEEDS_TASKS = "needs the optional tasks extension";

export const SCOPES: Record<string, Scope> = {
  "2026-07-28": {
    required: 37,
    unscored: [
      "json-schema-2020-12",
      "http-header-validation",
      "http-custom-header-server-validation",
    ],
    mustRun: [
      "sep-2575-server-sends-subscription-ack",
      "sep-2575-server-tags-subscription-id",
      "sep-2575-server-honors-notification-filter",
      "sep-2575-server-sends-prompts-list-changed-on-subscription",
      "sep-2575-server-sends-tools-list-changed-on-subscription",
    ],
    leftOut: {
      // The suite scores none of these.
      "tasks-capability-negotiation": NEEDS_TASKS,
      "tasks-dispatch-and-envelope": NEEDS_TASKS,
      "tasks-lifecycle": NEEDS_TASKS,
      "tasks-mrtr-composition": NEEDS_TASKS,
      "tasks-mrtr-input": NEEDS_TASKS,
      "tasks-request-headers": NEEDS_TASKS,
      "tasks-request-state-removal": NEEDS_TASKS,
      "tasks-required-task-error": NEEDS_TASKS,
      "tasks-status-notifications": NEEDS_TASKS,
      "tasks-wire-fields": NEEDS_TASKS,
    },
  },
  "2025-11-25": {
    required: 30,
    unscored: ["json-schema-2020-12", "server-session-lifecycle"],
    mustRun: [],
    leftOut: {
      // The suite does not score it.
      "server-sse-polling": "needs a stream that can be resumed, and nothing is replayed",
    },
  },
};
