import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { type RunningExample, type StartOptions, startExample } from "../support/example.ts";
import { type Connection, NEWEST, NEWEST_SDK } from "./clients.ts";
import { connect, textOf } from "./pairings.ts";

// Servers outlive their tests, so that no client sees its connection break.
const servers: RunningExample[] = [];
after(() => Promise.all(servers.map((server) => server.stop())));

async function start(name: string, options?: StartOptions): Promise<URL> {
  const server = await startExample(name, options);
  servers.push(server);
  return server.url;
}

const startNotes = () => start("notes", { env: { NOTES_DATABASE: ":memory:" } });

async function toolNames({ client }: Connection): Promise<string[]> {
  return (await client.listTools()).tools.map((tool) => tool.name);
}

async function assertGreets(connection: Connection, name: string): Promise<void> {
  assert.deepEqual(await toolNames(connection), ["greet"]);
  const result = await connection.client.callTool({ name: "greet", arguments: { name } });
  assert.equal(textOf(result), `Hello, ${name}!`);
}

for (const release of [NEWEST, NEWEST_SDK]) {
  describe(`${release.revision} (${release.name})`, () => {
    it("hello: the managed listener", async (test) => {
      await assertGreets(await connect(test, release, await start("hello")), "Ada");
    });

    it("hello-stdio", async (test) => {
      await assertGreets(await connect(test, release, { example: "hello-stdio" }), "Ada");
    });

    it("tower-layer: the layer, on plain hyper", async (test) => {
      await assertGreets(await connect(test, release, await start("tower-layer")), "Ada");
    });

    it("the bare handler", async (test) => {
      await assertGreets(await connect(test, release, await start("handler_fixture")), "Ada");
    });

    it("notes: the nested router, which shares the app's state", async (test) => {
      const url = await startNotes();
      const connection = await connect(test, release, url);
      assert.ok((await toolNames(connection)).includes("add_note"));

      const note = { title: "Milk", body: "Two litres." };
      const added = await connection.client.callTool({ name: "add_note", arguments: note });
      assert.deepEqual(added.structuredContent, { id: 1, ...note });
      const response = await fetch(new URL("/notes/1", url));
      assert.deepEqual(await response.json(), added.structuredContent);
    });
  });
}

// Client 2 has no WebSocket transport.
it("custom-transport: WebSocket clients that come and go independently", async (test) => {
  const url = await start("custom-transport");
  const first = await connect(test, NEWEST_SDK, url);
  const second = await connect(test, NEWEST_SDK, url);

  await Promise.all([assertGreets(first, "Ada"), assertGreets(second, "Grace")]);
  await first.client.close();
  await assertGreets(second, "Grace");
});
