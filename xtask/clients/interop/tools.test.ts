import assert from "node:assert/strict";
import { it } from "node:test";
import { forEachPairing, textOf } from "./pairings.ts";

forEachPairing(({ since, connect }) => {
  it("lists tools and calls one", async (test) => {
    const { client } = await connect(test);
    assert.equal(client.getServerVersion()?.name, "everything");

    const { tools } = await client.listTools();
    const measure = tools.find((tool) => tool.name === "measure");
    assert.deepEqual(measure?.inputSchema.required, ["text"]);
    assert.equal(measure.annotations?.readOnlyHint, since("2025-03-26") || undefined);
    assert.equal("outputSchema" in measure, since("2025-06-18"));

    const result = await client.callTool({ name: "measure", arguments: { text: "a héllo" } });
    assert.deepEqual(JSON.parse(textOf(result)), { words: 2, longest: "héllo" });
  });

  if (since("2025-06-18")) {
    it("accepts structured output against the listed schema", async (test) => {
      const { client } = await connect(test);
      await client.listTools();

      const blank = await client.callTool({ name: "measure", arguments: { text: " " } });
      assert.deepEqual(blank.structuredContent, { words: 0, longest: null });

      const list = await client.callTool({ name: "split", arguments: { text: "a b" } });
      const words = ["a", "b"];
      assert.deepEqual(list.structuredContent, since("2026-07-28") ? words : { result: words });
    });
  }

  it("gets each kind of content, or text where the revision lacks the kind", async (test) => {
    const { client } = await connect(test);
    const kinds = async (name: string) =>
      (await client.callTool({ name })).content.map((block) => block.type);

    assert.deepEqual(await kinds("test_multiple_content_types"), ["text", "image", "resource"]);
    assert.deepEqual(await kinds("test_audio_content"), [since("2025-03-26") ? "audio" : "text"]);
    assert.deepEqual(await kinds("link"), [since("2025-06-18") ? "resource_link" : "text"]);
  });

  it("tells a tool's failure and bad arguments from an unknown tool", async (test) => {
    const { client } = await connect(test);

    const failed = await client.callTool({ name: "test_error_handling" });
    assert.match(textOf(failed, { isError: true }), /intentionally/);

    const refused = await client.callTool({ name: "measure", arguments: { txt: "a" } });
    assert.match(textOf(refused, { isError: true }), /txt/);

    await assert.rejects(client.callTool({ name: "missing" }), { code: -32602 });
  });

  it("sends an argument that a header mirrors", async (test) => {
    const { client } = await connect(test);
    await client.listTools();
    for (const region of ["eu-west", " Zürich ", "=?base64?YQ==?=", ""]) {
      const result = await client.callTool({ name: "route", arguments: { region } });
      assert.equal(textOf(result), `Routed to ${region}.`);
    }
  });

  it("receives progress before the result", async (test) => {
    const { client, received } = await connect(test);
    received.clear();
    const result = await client.callTool({ name: "test_tool_with_progress" }, { onprogress() {} });

    assert.equal(textOf(result), "The work is done.");
    const order = [...received].map((message) =>
      "method" in message ? message.params?.progress : "result",
    );
    assert.deepEqual(order, [0, 50, 100, "result"]);
  });

  it("cancels a call once it has reported progress", async (test) => {
    const { client } = await connect(test);
    const abort = new AbortController();
    const onprogress = () => abort.abort(new Error("seen enough"));

    const call = client.callTool({ name: "wait" }, { signal: abort.signal, onprogress });
    await assert.rejects(call, /seen enough/);
    assert.equal(textOf(await client.callTool({ name: "watch" })), "A call was cancelled.");
  });
});
