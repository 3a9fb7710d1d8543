import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { Client } from "@modelcontextprotocol/client";
import { connect, type Exchange, startCluster } from "./cluster.ts";
import { startRedis } from "./redis.ts";
import { until } from "./wait.ts";

const MEMO = { uri: "memo://mine" };
const SPLIT_BILL = { name: "split_bill", arguments: { cents: 1000 } };

/** A cluster on Redis, and a client with the default options, which make it open a session. */
async function startSession(t: TestContext) {
  const redis = await startRedis(t);
  const cluster = await startCluster(t, redis.url);
  const session = await connect(t, cluster.url, cluster.token, {});
  assert.equal(session.client.getNegotiatedProtocolVersion(), "2025-11-25");
  return { ...cluster, ...session, redis, modern: cluster.client };
}

const replicasOf = (exchanges: Exchange[], method: string) =>
  exchanges.filter((exchange) => exchange.method === method).map(({ replica }) => replica);

/** The URIs of the notices that the client gets from now on. */
function notices(client: Client): string[] {
  const uris: string[] = [];
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => {
    uris.push(params.uri);
  });
  return uris;
}

async function write(client: Client, text: string, ...listeners: string[][]) {
  const counts = listeners.map((heard) => heard.length);
  assert.ok(!(await client.callTool({ name: "write_memo", arguments: { text } })).isError);
  await until("the notices", () => listeners.every((heard, i) => heard.length > (counts[i] ?? 0)));
}

async function assertSplits(client: Client) {
  assert.deepEqual((await client.callTool(SPLIT_BILL)).structuredContent, { cents: 300 });
}

test("a question leaves one replica, and its answer arrives at another", async (t) => {
  const { client, exchanges, addresses, finish } = await startSession(t);
  await assertSplits(client);
  await until("both answers' responses", () => replicasOf(exchanges, "answer").length === 2);

  const [asker] = replicasOf(exchanges, "tools/call");
  assert.deepEqual([asker, ...replicasOf(exchanges, "answer")].sort(), addresses.toSorted());
  assert.deepEqual(
    (await finish()).map(({ address }) => address),
    [asker, asker, asker],
  );
});

test("a cancellation arrives at one replica, and stops the call on another", async (t) => {
  const { client, exchanges, replicas } = await startSession(t);
  const abort = new AbortController();
  await assert.rejects(
    client.callTool(
      { name: "wait", arguments: { milliseconds: 10_000 } },
      { signal: abort.signal, onprogress: () => abort.abort() },
    ),
  );
  const stopped = await until("the cancellation in an audit log", () =>
    replicas.find(({ output }) => output().includes('"cancelled":true')),
  );
  const told = await until(
    "its response",
    () => replicasOf(exchanges, "notifications/cancelled")[0],
  );
  assert.notEqual(told, stopped.address);
});

test("a notice from each replica reaches the caller's clients, and no others", async (t) => {
  const { client, modern, exchanges, addresses, url, issuer } = await startSession(t);
  const { client: bob } = await connect(t, url, issuer.token("bob", url), {});
  const [inSession, listening, bobs] = [notices(client), notices(modern), notices(bob)];
  await client.subscribeResource(MEMO);
  await bob.subscribeResource(MEMO);
  await modern.listen({ resourceSubscriptions: [MEMO.uri] });

  for (const text of ["One", "Two", "Three"]) await write(client, text, inSession, listening);
  assert.deepEqual(replicasOf(exchanges, "tools/call").sort(), addresses.toSorted());
  assert.partialDeepStrictEqual((await modern.readResource(MEMO)).contents, [{ text: "Three" }]);

  await write(bob, "Mine", bobs);
  assert.deepEqual([inSession.length, listening.length, bobs.length], [3, 3, 1]);
});

test("a session outlives a restart of all three", async (t) => {
  const { client, exchanges, replicas, addresses, start } = await startSession(t);
  const heard = notices(client);
  await client.subscribeResource(MEMO);
  for (const exit of await Promise.all(replicas.map((replica) => replica.stop()))) {
    assert.deepEqual(exit, { code: 0, signal: null });
  }
  await Promise.all(addresses.map((address) => start(address)));

  // The client reopens its stream by itself, and is told to refresh what it follows.
  await until("the notice to refresh", () => heard.length > 0);
  await write(client, "Still here", heard);
  await assertSplits(client);
  assert.deepEqual(replicasOf(exchanges, "initialize"), []);
});

test("with Redis stopped, plain calls go on and a question fails, until it is back", async (t) => {
  const { client, modern, replicas, redis } = await startSession(t);
  const heard = notices(client);
  await client.subscribeResource(MEMO);
  await redis.stop();

  for (const _ of replicas) {
    const { content } = await client.callTool({ name: "whoami" });
    assert.deepEqual(content, [{ type: "text", text: "ada" }]);
  }
  for (const _ of replicas) {
    const began = performance.now();
    const { isError, content } = await client.callTool(SPLIT_BILL);
    t.diagnostic(`The question failed after ${Math.round(performance.now() - began)} ms`);
    assert.ok(isError);
    assert.match(JSON.stringify(content), /store.*is unavailable/);
  }
  // In 2026-07-28 a question needs no store.
  await assertSplits(modern);

  await redis.start();
  await until("the notice to refresh", () => heard.length > 0);
  await until("a question to work", async () => !(await client.callTool(SPLIT_BILL)).isError);
});

test("a question that is open when Redis stops fails its call", async (t) => {
  const { client, redis } = await startSession(t);
  let began = 0;
  client.setRequestHandler("elicitation/create", async () => {
    await redis.stop();
    began = performance.now();
    return { action: "accept", content: { people: 4 } };
  });
  const { isError, content } = await client.callTool(SPLIT_BILL);
  t.diagnostic(`It failed after ${Math.round(performance.now() - began)} ms`);
  assert.ok(isError);
  assert.match(JSON.stringify(content), /store.*is unavailable/);
});

test("a question that is open when its replica stops fails its call", async (t) => {
  const { client, replicas } = await startSession(t);
  const asked = Promise.withResolvers<void>();
  client.setRequestHandler("elicitation/create", () => {
    asked.resolve();
    return new Promise<never>(() => {});
  });
  const outcome = client.callTool(SPLIT_BILL).then(JSON.stringify, String);
  await asked.promise;
  const busy = await until("the call", () => replicas.find(({ runs }) => runs().length > 0));
  const began = performance.now();
  process.kill(busy.pid, "SIGTERM");
  t.diagnostic(`${await outcome} after ${Math.round(performance.now() - began)} ms`);
  assert.match(await outcome, /shut/);
});
