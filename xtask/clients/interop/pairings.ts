import assert from "node:assert/strict";
import { after, before, describe, type TestContext } from "node:test";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { type RunningExample, startExample } from "../support/example.ts";
import { type Answers, type Connection, RELEASES, type Release, type Target } from "./clients.ts";

// A client that reads a report and the result in one chunk handles the result first, and then
// complains of the report. The tests check the order of arrival instead.
const LATE_PROGRESS = "Received a progress notification for an unknown token";

/** One release of the client, on one transport to the `everything` example. */
export interface Pairing {
  transport: "HTTP" | "stdio";
  /** Whether the pairing's revision is this one or a later one. */
  since(revision: string): boolean;
  connect(test: TestContext, answers?: Answers): Promise<Connection>;
}

/** Defines the same tests for every release on every transport that its revision has. */
export function forEachPairing(define: (pairing: Pairing) => void): void {
  let server: RunningExample;
  before(async () => {
    server = await startExample("everything");
  });
  after(() => server.stop());

  for (const release of RELEASES) {
    const since = (revision: string) => release.revision >= revision;
    for (const transport of ["HTTP", "stdio"] as const) {
      if (transport === "HTTP" && !since("2025-03-26")) continue;
      const target = () =>
        transport === "HTTP" ? server.url : { example: "everything", args: ["stdio"] };
      describe(`${release.revision} over ${transport} (${release.name})`, () => {
        define({
          transport,
          since,
          connect: (test, answers) => connect(test, release, target(), answers),
        });
      });
    }
  }
}

/** Connects for the length of a test, which fails on another revision or on any client error. */
export async function connect(
  test: TestContext,
  release: Release,
  target: Target,
  answers: Answers = {},
  token?: string,
): Promise<Connection> {
  const connection = await release.connect(target, answers, token);
  test.after(async () => {
    // Closing aborts the client's own requests, and some releases report that as an error.
    const errors = connection.errors.filter(({ message }) => !message.startsWith(LATE_PROGRESS));
    await connection.client.close();
    assert.deepEqual(errors, []);
  });
  assert.equal(connection.revision, release.revision);
  return connection;
}

/** Subscribes to resources, in the way of the connection's revision. */
export async function follow({ client, revision }: Connection, ...uris: string[]): Promise<void> {
  if (revision === "2026-07-28") await client.listen({ resourceSubscriptions: uris });
  else for (const uri of uris) await client.subscribeResource({ uri });
}

/** The parameters of each notification of this kind that has arrived. */
export function notified({ received }: Connection, kind: string): Record<string, unknown>[] {
  return [...received].flatMap((message) =>
    "method" in message && message.method === `notifications/${kind}`
      ? [{ ...message.params }]
      : [],
  );
}

/** The text of a result that is one text block, and is a failure only if `isError` says so. */
export function textOf(result: CallToolResult, { isError = false } = {}): string {
  const [block, ...rest] = result.content;
  assert.ok(block?.type === "text" && rest.length === 0, JSON.stringify(result));
  assert.equal(result.isError ?? false, isError, block.text);
  return block.text;
}
