import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { startExample } from "../support/example.ts";
import { connect } from "./cluster.ts";
import { startIssuer } from "./issuer.ts";
import { serve } from "./loopback.ts";
import { startReplica } from "./replica.ts";

/** A protected replica, and the bodies that it has posted to its collector, by path. */
async function observed(t: TestContext, env: Record<string, string> = {}) {
  const exported = { "/v1/traces": [] as Buffer[], "/v1/metrics": [] as Buffer[] };
  const collector = await serve(async (request, response) => {
    assert.equal(request.headers["content-type"], "application/x-protobuf");
    exported[request.url as keyof typeof exported].push(await buffer(request));
    response.end();
  });
  t.after(collector.close);
  const issuer = await startIssuer();
  t.after(issuer.close);
  const replica = await startReplica({
    OAUTH_ISSUER: issuer.origin,
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.origin,
    ...env,
  });
  t.after(() => replica.stop("SIGKILL"));

  const url = `http://${replica.address}/mcp`;
  const token = issuer.token("ada", url);
  const { client } = await connect(t, url, token);
  async function stop() {
    assert.deepEqual(await replica.stop(), { code: 0, signal: null });
    const traces = Buffer.concat(exported["/v1/traces"]);
    return { traces, metrics: Buffer.concat(exported["/v1/metrics"]), log: replica.output() };
  }
  return { url, token, client, issuer, stop };
}

/** A short length-delimited field of a protobuf message. */
function field(number: number, value: Buffer | string): Buffer {
  const bytes = Buffer.from(value);
  return Buffer.concat([Buffer.of((number << 3) | 2, bytes.length), bytes]);
}

test("the collector gets the call's span, in the client's trace, and its duration", async (t) => {
  const { client, stop } = await observed(t, { OTEL_SERVICE_NAME: "bills" });
  const [trace, parent] = [randomBytes(16), randomBytes(8)];
  const traceparent = `00-${trace.toString("hex")}-${parent.toString("hex")}-01`;
  await client.callTool({ name: "whoami", _meta: { traceparent } });
  const { traces, metrics } = await stop();

  // A `Span` begins with trace_id (1), span_id (2), parent_span_id (4) and name (5).
  const hex = (...fields: Buffer[]) => Buffer.concat(fields).toString("hex");
  const rest = hex(field(4, parent), field(5, "tools/call whoami"));
  assert.match(traces.toString("hex"), new RegExp(`${hex(field(1, trace))}1208.{16}${rest}`));
  assert.ok(traces.includes(field(1, "bills")));
  assert.ok(metrics.includes(field(1, "mcp.server.operation.duration")));
  assert.ok(metrics.includes(field(1, "whoami")));
});

test("no token or argument reaches the most detailed log, or the collector", async (t) => {
  const { url, token, client, issuer, stop } = await observed(t, { RUST_LOG: "trace" });
  const foreign = issuer.token("ada", "https://other.example.com/mcp");
  const argument = randomBytes(16).toString("hex");
  const post = async (target: string, headers: Record<string, string>) => {
    const json = { "content-type": "application/json", ...headers };
    return (await fetch(target, { method: "POST", headers: json, body: "{}" })).status;
  };

  assert.ok(!(await client.callTool({ name: "whoami" })).isError);
  assert.ok(
    (await client.callTool({ name: "wait", arguments: { milliseconds: argument } })).isError,
  );
  assert.equal(await post(url, { authorization: `Bearer ${foreign}` }), 401);
  assert.equal(await post(url, { authorization: `Bearer ${token} ${token}` }), 400);
  assert.equal(await post(url, { cookie: `session=${token}` }), 401);
  assert.equal(await post(`${url}?access_token=${token}`, {}), 400);

  const outputs = await stop();
  assert.match(outputs.log, /"level":"DEBUG"/);
  const secrets = [...token.split("."), ...foreign.split("."), argument];
  for (const [name, output] of Object.entries(outputs)) {
    assert.ok(output.includes("whoami"), `the ${name} has the call`);
    for (const secret of secrets) assert.ok(!output.includes(secret), `the ${name} has ${secret}`);
  }
});

test("a collector that refuses exports fails no call, and the log says so", async (t) => {
  const broken = await serve((_, response) => response.writeHead(400).end());
  t.after(broken.close);
  const { client, stop } = await observed(t, { OTEL_EXPORTER_OTLP_ENDPOINT: broken.origin });
  const { content } = await client.callTool({ name: "whoami" });
  assert.deepEqual(content, [{ type: "text", text: "ada" }]);
  assert.match((await stop()).log, /some telemetry was not exported/);
});

test("with no settings it serves at the URL that it prints, and keeps its audit log", async (t) => {
  const example = await startExample("production", { env: { RUST_LOG: "off" } });
  t.after(() => example.stop());
  const { client } = await connect(t, example.url.href, "unused");
  const { content } = await client.callTool({ name: "whoami" });
  assert.deepEqual(content, [{ type: "text", text: "Nobody is signed in." }]);
  await example.stop();
  assert.match(
    example.output(),
    /"message":"call ended","tool":"whoami","outcome":"ok".*"request_id"/,
  );
});
