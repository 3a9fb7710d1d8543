import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { startRedis } from "./redis.ts";
import { startReplica } from "./replica.ts";

/** The statuses of six calls that go to two replicas in turn, with a limit of two. */
async function statuses(t: TestContext, env: Record<string, string>): Promise<number[]> {
  const start = async () => {
    const replica = await startReplica({ CALLS_PER_MINUTE: "2", ...env });
    t.after(() => replica.stop("SIGKILL"));
    return replica.url;
  };
  const urls = [await start(), await start()];
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "whoami" } };
  const seen = [];
  for (const url of [...urls, ...urls, ...urls]) {
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json" },
      body: JSON.stringify(call),
    });
    assert.equal(response.headers.has("retry-after"), response.status === 429);
    seen.push(response.status);
  }
  return seen;
}

test("replicas share the rate limit through REDIS_URL", async (t) => {
  const env = { REDIS_URL: (await startRedis(t)).url };
  assert.deepEqual(await statuses(t, env), [200, 200, 429, 429, 429, 429]);
});

test("without REDIS_URL each replica counts by itself", async (t) => {
  assert.deepEqual(await statuses(t, {}), [200, 200, 200, 200, 429, 429]);
});
