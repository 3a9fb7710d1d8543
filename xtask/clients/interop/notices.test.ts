import assert from "node:assert/strict";
import { it } from "node:test";
import { until } from "../cluster/wait.ts";
import { follow, forEachPairing, notified, textOf } from "./pairings.ts";

forEachPairing(({ since, connect }) => {
  it("hears that a resource has changed", async (test) => {
    const connection = await connect(test);
    await follow(connection, "test://watched-resource");
    await connection.client.callTool({ name: "touch" });
    const notice = await until("the notice", () => notified(connection, "resources/updated")[0]);
    assert.equal(notice.uri, "test://watched-resource");
  });

  it("hears that the tools have changed", async (test) => {
    const connection = await connect(test);
    const { client } = connection;
    if (since("2026-07-28")) await client.listen({ toolsListChanged: true });
    const name = textOf(await client.callTool({ name: "test_trigger_tool_change" }));
    await until("the notice", () => notified(connection, "tools/list_changed")[0]);
    assert.ok((await client.listTools()).tools.some((tool) => tool.name === name));
  });

  it("gets the log messages at or above its level", async (test) => {
    const connection = await connect(test);
    const { client } = connection;
    for (const [level, count] of [
      ["warning", 0],
      ["info", 3],
    ] as const) {
      const _meta = since("2026-07-28") ? { "io.modelcontextprotocol/logLevel": level } : undefined;
      if (!_meta) await client.setLoggingLevel(level);
      await client.callTool({ name: "test_tool_with_logging", _meta });
      assert.equal(notified(connection, "message").length, count);
    }
  });
});
