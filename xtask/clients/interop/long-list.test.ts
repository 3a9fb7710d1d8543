import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { NEWEST } from "./clients.ts";

const TOOLS = 1000;
const LARGEST_STDIO_MESSAGE = 10 * 1024 * 1024;

function document() {
  const parameters = Array.from({ length: 40 }, (_, at) => ({
    name: `field${at}`,
    in: "query",
    description: "A field. ".repeat(30),
    schema: { type: "string" },
  }));
  const responses = { 204: { description: "Done." } };
  const paths = Array.from({ length: TOOLS }, (_, at) => [
    `/things${at}`,
    { get: { operationId: `things${at}`, parameters, responses } },
  ]);
  const info = { title: "Things", version: "1" };
  return { openapi: "3.1.0", info, paths: Object.fromEntries(paths) };
}

test("a list that is too large for one stdio message arrives whole", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "toolgrain-long-list-"));
  t.after(() => rm(folder, { recursive: true }));
  const file = join(folder, "things.json");
  await writeFile(file, JSON.stringify(document()));

  // No tool is called, so nothing is sent to the API.
  const args = [file, "http://127.0.0.1", "--stdio", "--no-search"];
  const gateway = { example: "openapi-gateway", args, stderr: "ignore" } as const;
  const { client } = await NEWEST.connect(gateway, {});
  t.after(() => client.close());

  const { tools } = await client.listTools();
  assert.equal(new Set(tools.map(({ name }) => name)).size, TOOLS);
  assert.ok(JSON.stringify(tools).length > LARGEST_STDIO_MESSAGE);
});
