import { randomBytes } from "node:crypto";
import type { TestContext } from "node:test";
import {
  Client,
  type ClientOptions,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { startIssuer } from "./issuer.ts";
import { freeAddress } from "./loopback.ts";
import { startNginx } from "./nginx.ts";
import { type Replica, startReplica } from "./replica.ts";
import { until } from "./wait.ts";

/** One HTTP request of the client, recorded when the head of its response arrives. */
export interface Exchange {
  /** The JSON-RPC method; otherwise `answer`, or `GET`. */
  method: string;
  status: number;
  requestId: string;
  /** The replica that answered. */
  replica: string;
  /** The replicas that nginx tried, in order. */
  tried: string[];
}

export const newKey = () => randomBytes(32).toString("hex");

/** Three replicas behind nginx, and a signed-in client. All of it ends with the test. */
export async function startCluster(t: TestContext, redisUrl = "") {
  const issuer = await startIssuer();
  t.after(issuer.close);
  const front = await freeAddress();
  const url = `https://${front}/mcp`;
  const env = {
    PUBLIC_URL: url,
    OAUTH_ISSUER: issuer.origin,
    STATE_KEYS: newKey(),
    REDIS_URL: redisUrl,
    PAGE_SIZE: "1",
    CALLS_PER_MINUTE: "1000000",
  };

  const everStarted: Replica[] = [];
  async function start(address?: string, changes: Partial<typeof env> = {}) {
    const replica = await startReplica({ ...env, ...changes }, address);
    t.after(() => replica.stop("SIGKILL"));
    everStarted.push(replica);
    return replica;
  }
  const replicas = await Promise.all([start(), start(), start()]);
  const addresses = replicas.map(({ address }) => address);
  const nginx = await startNginx(front, addresses);
  t.after(nginx.stop);

  const token = issuer.token("ada", url);
  const { client, exchanges } = await connect(t, url, token);

  /** Stops every replica, so that the audit logs are complete, and gives their entries. */
  async function finish() {
    await Promise.all(everStarted.map((replica) => replica.stop()));
    return everStarted.flatMap(({ address, runs }) => runs().map((run) => ({ ...run, address })));
  }
  return { url, issuer, token, client, exchanges, replicas, addresses, nginx, start, finish };
}

/** The official client, whose user is one of four people and tips 20%. */
export async function connect(
  t: TestContext,
  url: string,
  token: string,
  options: ClientOptions = { versionNegotiation: { mode: "auto" } },
) {
  const client = new Client(
    { name: "toolgrain-cluster", version: "1.0.0" },
    { ...options, capabilities: { elicitation: { form: {} } } },
  );
  client.setRequestHandler("elicitation/create", ({ params }) => {
    const content: Record<string, number> = /tip/.test(params.message)
      ? { percent: 20 }
      : { people: 4 };
    return { action: "accept", content };
  });

  const exchanges: Exchange[] = [];
  async function record(target: string | URL, init?: RequestInit) {
    const response = await fetch(target, init);
    const tried = response.headers.get("x-upstreams")?.split(/, | : /) ?? [];
    exchanges.push({
      method: init?.body ? (JSON.parse(String(init.body)).method ?? "answer") : "GET",
      status: response.status,
      requestId: response.headers.get("x-request-id") ?? "",
      replica: tried.at(-1) ?? "",
      tried,
    });
    return response;
  }
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit, fetch: record });
  await client.connect(transport);
  t.after(() => client.close());
  // A session's stream opens after `connect` has returned.
  if (transport.sessionId)
    await until("the stream", () => exchanges.some(({ method }) => method === "GET"));
  exchanges.length = 0;
  return { client, exchanges };
}
