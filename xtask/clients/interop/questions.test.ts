import assert from "node:assert/strict";
import { it } from "node:test";
import { forEachPairing, textOf } from "./pairings.ts";

const tool = (name: string) => ({ name: `test_input_required_result_${name}` });
const accept = (content: object) => ({ action: "accept", content });
const sample = () => ({ role: "assistant", model: "echo", content: { type: "text", text: "Hi!" } });
const roots = () => ({ roots: [{ uri: "file:///project" }] });

/** A user who gives these responses in turn, and what they were asked. */
function user(...responses: object[]) {
  const asked: Record<string, unknown>[] = [];
  return { asked, elicit: (params: Record<string, unknown>) => responses[asked.push(params) - 1] };
}

forEachPairing(({ since, connect }) => {
  it("gives a completion and its roots", async (test) => {
    const { client } = await connect(test, { sample, roots });
    assert.equal(textOf(await client.callTool(tool("sampling"))), "Hi!");
    assert.equal(textOf(await client.callTool(tool("list_roots"))), "Roots: file:///project");
  });

  it("is not asked what it did not declare", async (test) => {
    const { client } = await connect(test, { sample });
    assert.equal(textOf(await client.callTool(tool("capabilities"))), "Hi!");

    const call = client.callTool(tool("elicitation"));
    if (since("2026-07-28")) await assert.rejects(call, { code: -32021 });
    else assert.match(textOf(await call, { isError: true }), /does not support/);
  });

  if (since("2025-06-18")) {
    it("answers a question of two rounds", async (test) => {
      const { asked, elicit } = user(accept({ name: "Ada" }), accept({ color: "green" }));
      const { client } = await connect(test, { elicit });

      assert.equal(textOf(await client.callTool(tool("multi_round"))), "Ada likes green.");
      assert.deepEqual(
        asked.map((question) => question.message),
        ["Step 1: What is your name?", "Step 2: What is your favorite color?"],
      );
    });

    it("answers three questions of one round", async (test) => {
      const { elicit } = user(accept({ name: "Ada" }));
      const { client } = await connect(test, { elicit, sample, roots });
      assert.equal(
        textOf(await client.callTool(tool("multiple_inputs"))),
        "Hi! Ada has 1 root(s).",
      );
    });

    it("declines, and then cancels", async (test) => {
      const { client } = await connect(test, user({ action: "decline" }, { action: "cancel" }));
      for (const outcome of [/declined/, /cancelled/]) {
        const result = await client.callTool(tool("elicitation"));
        assert.match(textOf(result, { isError: true }), outcome);
      }
    });

    it("answers a prompt's question", async (test) => {
      const { client } = await connect(test, user(accept({ context: "sailing" })));
      const { messages } = await client.getPrompt(tool("prompt"));
      assert.deepEqual(messages[0]?.content, {
        type: "text",
        text: "Answer in this context: sailing",
      });
    });
  }

  if (since("2025-11-25")) {
    it("agrees to visit a URL", async (test) => {
      const { asked, elicit } = user({ action: "accept" });
      const { client } = await connect(test, { elicit });

      assert.match(textOf(await client.callTool({ name: "visit" })), /agreed/);
      assert.equal(asked[0]?.url, "https://example.com/terms");
    });
  }
});
