import assert from "node:assert/strict";
import { test } from "node:test";
import type { Client } from "@modelcontextprotocol/client";
import { startCluster } from "./cluster.ts";
import { until } from "./wait.ts";

const LOOPS_OF_EACH_KIND = 3;

async function wait(client: Client, milliseconds: number, onprogress?: () => void) {
  const call = { name: "wait", arguments: { milliseconds } };
  const { content } = await client.callTool(call, { onprogress });
  assert.deepEqual(content, [{ type: "text", text: "The time is up." }]);
}

async function splitBill(client: Client) {
  const result = await client.callTool({ name: "split_bill", arguments: { cents: 1000 } });
  assert.deepEqual(result.structuredContent, { cents: 300 });
}

test("in a rolling restart under load, no call fails and none runs twice", async (t) => {
  const { client, exchanges, replicas, start, finish } = await startCluster(t);
  const failures: unknown[] = [];
  const attempt = (call: Promise<void>) => call.catch((error) => failures.push(error));

  const kinds = [
    () => wait(client, 20),
    () => wait(client, 1000, () => {}),
    () => splitBill(client).then(() => wait(client, 20)),
  ];
  let isOver = false;
  const load = kinds.flatMap((kind) =>
    Array.from({ length: LOOPS_OF_EACH_KIND }, async () => {
      while (!isOver && !t.signal.aborted && failures.length === 0) await attempt(kind());
    }),
  );
  const traffic = (address: string) => {
    const seen = exchanges.length;
    const hasServed = () => exchanges.slice(seen).some(({ replica }) => replica === address);
    return until(`a call on ${address}`, () => failures.length > 0 || hasServed());
  };

  for (const replica of replicas) {
    await traffic(replica.address);
    const counts = () =>
      ["call started", "call ended"].map((m) => replica.output().split(m).length);
    await until("a call in flight", () => failures.length > 0 || new Set(counts()).size > 1);
    assert.deepEqual(await replica.stop(), { code: 0, signal: null });
    assert.equal(new Set(counts()).size, 1, "every call that began has ended");

    await until("nginx to pass the stopped replica over", () => {
      return (
        failures.length > 0 ||
        exchanges.some(({ tried }) => tried.slice(0, -1).includes(replica.address))
      );
    });
    await start(replica.address);
    await traffic(replica.address);
  }
  isOver = true;
  await Promise.all(load);

  assert.deepEqual(failures, []);
  assert.deepEqual(
    exchanges.filter(({ status }) => status !== 200),
    [],
  );
  const runs = await finish();
  assert.deepEqual(
    runs.map(({ requestId, address }) => `${requestId} ${address}`).sort(),
    exchanges.map(({ requestId, replica }) => `${requestId} ${replica}`).sort(),
  );
  const passedOn = exchanges.filter(({ tried }) => tried.length > 1).length;
  t.diagnostic(`${runs.length} requests; nginx passed ${passedOn} on to another replica`);
});

test("a call whose replica is killed fails, and does not run again", async (t) => {
  const { client, exchanges, replicas, finish } = await startCluster(t);
  const failure = assert.rejects(wait(client, 10_000));
  const busy = await until("the call", () => replicas.find(({ runs }) => runs().length > 0));
  await busy.stop("SIGKILL");
  await failure;
  for (const _ of replicas) await wait(client, 0);

  assert.deepEqual(
    exchanges.map(({ status }) => status),
    [502, 200, 200, 200],
  );
  assert.equal((await finish()).length, exchanges.length);
});
