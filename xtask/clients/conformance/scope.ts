/** What the `everything` example must pass in one revision, and what Toolgrain leaves out. */
export interface Scope {
  /** How many of the scenarios that the suite requires must pass. */
  required: number;
  /** Scenarios that the suite runs without scoring them, and that must pass all the same. */
  unscored: string[];
  /** The only scenarios that may fail or warn, each with the reason. */
  leftOut: Record<string, string>;
}

const NEEDS_SESSION = "needs a session, and Toolgrain is stateless over HTTP";
const NEEDS_LOGGING = "needs the deprecated logging feature";
const NEEDS_TASKS = "needs the optional tasks extension";

export const SCOPES: Record<string, Scope> = {
  "2026-07-28": {
    required: 37,
    unscored: [
      "json-schema-2020-12",
      "http-header-validation",
      "http-custom-header-server-validation",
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
    required: 21,
    unscored: ["json-schema-2020-12"],
    leftOut: {
      "elicitation-sep1034-defaults": NEEDS_SESSION,
      "elicitation-sep1330-enums": NEEDS_SESSION,
      "logging-set-level": NEEDS_LOGGING,
      "resources-subscribe": NEEDS_SESSION,
      "resources-unsubscribe": NEEDS_SESSION,
      "server-sse-multiple-streams": NEEDS_SESSION,
      "tools-call-elicitation": NEEDS_SESSION,
      "tools-call-sampling": NEEDS_SESSION,
      "tools-call-with-logging": NEEDS_LOGGING,
      // The suite scores neither of these.
      "server-session-lifecycle": NEEDS_SESSION,
      "server-sse-polling": NEEDS_SESSION,
    },
  },
};
