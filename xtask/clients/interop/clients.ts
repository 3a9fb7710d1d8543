import assert from "node:assert/strict";
import {
  Client,
  type ClientCapabilities,
  type ClientOptions,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { examplePath } from "../support/example.ts";

const INFO = { name: "toolgrain-interop", version: "1.0.0" };

/** A server's URL (`http:` or `ws:`), or an example to run on stdio. */
export type Target = URL | { example: string; args?: string[]; stderr?: "ignore" };

/** How the client answers the server's questions. It declares a capability for each. */
export interface Answers {
  elicit?(params: Record<string, unknown>): unknown;
  sample?(params: Record<string, unknown>): unknown;
  roots?(): unknown;
}

/** The calls that all the releases share, and `listen` of 2026-07-28, with the types of the newest. */
export type Calls = Pick<
  Client,
  | "callTool"
  | "close"
  | "complete"
  | "getPrompt"
  | "getServerVersion"
  | "listen"
  | "listPrompts"
  | "listResources"
  | "listResourceTemplates"
  | "listTools"
  | "readResource"
  | "setLoggingLevel"
  | "subscribeResource"
>;

export interface Connection {
  client: Calls;
  /** The revision that the server agreed to. */
  revision: string | undefined;
  /** Every message from the server, in the order of arrival. */
  received: Set<JSONRPCMessage>;
  /** What the client could not parse or place. */
  errors: Error[];
}

/** A release of the official TypeScript client, and the revision that it should end up with. */
export interface Release {
  name: string;
  revision: string;
  connect(target: Target, answers: Answers, token?: string): Promise<Connection>;
}

export const NEWEST = client2("client 2", "2026-07-28", { versionNegotiation: { mode: "auto" } });
export const NEWEST_SDK = sdk1("2025-11-25");
export const RELEASES = [
  NEWEST,
  client2("client 2 with its defaults", "2025-11-25", {}),
  NEWEST_SDK,
  sdk1("2025-06-18"),
  sdk1("2025-03-26"),
  sdk1("2024-11-05"),
];

function client2(name: string, revision: string, options: ClientOptions): Release {
  async function connect(target: Target, answers: Answers, token?: string): Promise<Connection> {
    const client = new Client(INFO, { ...options, capabilities: capabilities(answers) });
    for (const { method, handle } of handlers(answers)) {
      client.setRequestHandler(method, handle as never);
    }
    const transport =
      target instanceof URL
        ? new StreamableHTTPClientTransport(target, signedIn(token))
        : new StdioClientTransport(command(target));
    const observed = observe(client, transport);
    await client.connect(transport);
    return { client, revision: client.getNegotiatedProtocolVersion(), ...observed };
  }
  return { name, revision, connect };
}

/** The release of `@modelcontextprotocol/sdk` that package.json aliases to this revision. */
function sdk1(revision: string): Release {
  const load = (module: string) => import(`sdk-${revision}/${module}.js`);

  async function open(target: Target, token?: string): Promise<Transport> {
    if (!(target instanceof URL)) {
      return new (await load("client/stdio")).StdioClientTransport(command(target));
    }
    return target.protocol === "ws:"
      ? new (await load("client/websocket")).WebSocketClientTransport(target)
      : new (await load("client/streamableHttp")).StreamableHTTPClientTransport(
          target,
          signedIn(token),
        );
  }

  async function connect(target: Target, answers: Answers, token?: string): Promise<Connection> {
    const [sdk, types] = await Promise.all([load("client/index"), load("types")]);
    const client = new sdk.Client(INFO, { capabilities: capabilities(answers) });
    for (const { schema, handle } of handlers(answers)) {
      client.setRequestHandler(types[schema], handle);
    }
    // These releases take a result schema before the options.
    const callTool = client.callTool.bind(client);
    client.callTool = (params: unknown, options: unknown) => callTool(params, undefined, options);

    const transport = await open(target, token);
    const observed = observe(client, transport);
    await client.connect(transport);
    const [initialized] = observed.received;
    assert.ok(initialized && "result" in initialized);
    return { client, revision: initialized.result.protocolVersion as string, ...observed };
  }
  return { name: "sdk 1", revision, connect };
}

function signedIn(token?: string) {
  return token ? { requestInit: { headers: { authorization: `Bearer ${token}` } } } : {};
}

export function command({ example, ...options }: Exclude<Target, URL>) {
  return { command: examplePath(example), ...options };
}

function capabilities({ elicit, sample, roots }: Answers): ClientCapabilities {
  return {
    ...(elicit && { elicitation: { form: {}, url: {} } }),
    ...(sample && { sampling: {} }),
    ...(roots && { roots: {} }),
  };
}

function handlers({ elicit, sample, roots }: Answers) {
  const all = [
    { method: "elicitation/create", schema: "ElicitRequestSchema", answer: elicit },
    { method: "sampling/createMessage", schema: "CreateMessageRequestSchema", answer: sample },
    { method: "roots/list", schema: "ListRootsRequestSchema", answer: roots },
  ] as const;
  return all.flatMap(({ answer, ...names }) =>
    answer
      ? { ...names, handle: ({ params }: { params: Record<string, unknown> }) => answer(params) }
      : [],
  );
}

function observe(client: Pick<Client, "onerror">, transport: Transport) {
  const errors: Error[] = [];
  client.onerror = (error) => errors.push(error);

  // A client replaces `onmessage` while it connects, and may chain the old one: hence a set.
  const received = new Set<JSONRPCMessage>();
  let listener: Transport["onmessage"];
  Object.defineProperty(transport, "onmessage", {
    get: () => listener,
    set(next: Transport["onmessage"]) {
      listener = (message, extra) => {
        received.add(message);
        next?.(message, extra);
      };
    },
  });
  return { received, errors };
}
