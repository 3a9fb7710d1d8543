import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import type { Page } from "playwright-core";
import { startIssuer } from "../cluster/issuer.ts";
import { serve } from "../cluster/loopback.ts";
import { startReplica } from "../cluster/replica.ts";
import { launch } from "./chromium.ts";

const blank = () => serve((_, response) => response.setHeader("content-type", "text/html").end());
const [browser, issuer, app, stranger] = await Promise.all([
  launch(),
  startIssuer(),
  blank(),
  blank(),
]);
after(async () => {
  await browser.close();
  for (const site of [issuer, app, stranger]) site.close();
});

/** A protected server that allows only `app`, and a page at `origin`. */
async function visit(t: TestContext, origin: string) {
  const server = await startReplica({ OAUTH_ISSUER: issuer.origin, ALLOWED_ORIGINS: app.origin });
  t.after(() => server.stop());
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(origin);
  const url = server.url.href;
  return { server, page, url, token: issuer.token("ada", url) };
}

/** Calls a tool from the page, with every header that a client of 2026-07-28 sends. */
function call(page: Page, url: string, token: string | undefined, name: string, args = {}) {
  const _meta = {
    progressToken: 1,
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": { name: "toolgrain-browser", version: "1.0.0" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const params = { name, arguments: args, _meta };
  const init = {
    method: "POST",
    headers: {
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": name,
      "mcp-param-region": "eu",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  };
  return send(page, url, init);
}

/** What the page's own script can see of the response. */
function send(page: Page, url: string, init: object = {}) {
  return page.evaluate(
    async ({ url, init }) => {
      const response = await fetch(url, init);
      const challenge = response.headers.get("www-authenticate") ?? "";
      const session = response.headers.get("mcp-session-id");
      return { status: response.status, challenge, session, body: await response.text() };
    },
    { url, init },
  );
}

test("a page of the allowed origin calls a tool", async (t) => {
  const { page, url, token } = await visit(t, app.origin);
  const { status, body } = await call(page, url, token, "whoami");
  assert.equal(status, 200);
  assert.deepEqual(JSON.parse(body).result.content, [{ type: "text", text: "ada" }]);
});

test("it reads progress", async (t) => {
  const { page, url, token } = await visit(t, app.origin);
  const { body } = await call(page, url, token, "wait", { milliseconds: 100 });
  assert.match(body, /^data: .*"notifications\/progress".*^data: .*"The time is up\."/ms);
});

test("it reads its session's id, and sends it back", async (t) => {
  const { page, url, token } = await visit(t, app.origin);
  const post = (method: string, params: object, more = {}) => {
    const headers = {
      "content-type": "application/json",
      authorization: `Bearer ${token}`,
      ...more,
    };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    return send(page, url, { method: "POST", headers, body });
  };
  const { session } = await post("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "toolgrain-browser", version: "1.0.0" },
  });
  assert.ok(session);

  // Only a session can subscribe.
  const subscribe = async (headers: object) =>
    JSON.parse((await post("resources/subscribe", { uri: "memo://mine" }, headers)).body);
  assert.deepEqual((await subscribe({ "mcp-session-id": session })).result, {});
  assert.ok((await subscribe({})).error);
});

test("it reads a 401's challenge, and the metadata that this names", async (t) => {
  const { page, url } = await visit(t, app.origin);
  const { status, challenge } = await call(page, url, undefined, "whoami");
  assert.equal(status, 401);
  const metadataUrl = /^Bearer .*resource_metadata="(.*?)"/.exec(challenge)?.[1];
  assert.ok(metadataUrl, challenge);
  const headers = { "mcp-protocol-version": "2026-07-28" };
  const metadata = JSON.parse((await send(page, metadataUrl, { headers })).body);
  assert.deepEqual([metadata.resource, metadata.authorization_servers], [url, [issuer.origin]]);

  assert.match((await call(page, url, "expired", "whoami")).challenge, /error="invalid_token"/);
});

const others = {
  "another port": stranger.origin,
  "another name of the same host": app.origin.replace("127.0.0.1", "localhost"),
};
for (const [difference, origin] of Object.entries(others)) {
  test(`a page on ${difference} is refused, even with a good token`, async (t) => {
    const { server, page, url, token } = await visit(t, origin);
    const blocked = page.waitForEvent("console", (line) => line.text().includes("CORS policy"));
    await assert.rejects(call(page, url, token, "whoami"), /Failed to fetch/);
    await blocked;

    // A browser sends this one with no preflight, so the server itself must refuse it.
    await send(page, url, { method: "POST", mode: "no-cors", body: "{}" });
    await server.stop();
    assert.match(server.output(), /"status":403/);
    assert.deepEqual(server.runs(), []);
  });
}
