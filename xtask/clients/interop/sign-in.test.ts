import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import {
  Client,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { startExample } from "../support/example.ts";
import { signIn, startIdentityProvider } from "../support/identity-provider.ts";
import { textOf } from "./pairings.ts";

const REDIRECT_URL = "http://127.0.0.1/callback";
const REVISIONS = [
  { revision: "2026-07-28", options: { versionNegotiation: { mode: "auto" } } },
  { revision: "2025-11-25", options: {} },
] as const;

for (const format of ["jwt", "opaque"] as const) {
  for (const { revision, options } of REVISIONS) {
    test(`${revision}: signs in from the URL alone and steps up, with ${format} tokens`, async (t) => {
      const { provider, url } = await startNotes(t, format);
      const host = new Host(url);
      const client = new Client({ name: "toolgrain-interop", version: "1.0.0" }, options);
      t.after(() => client.close());

      await assert.rejects(client.connect(host.transport()), UnauthorizedError);
      const first = await host.authorize("user-1");
      assert.equal(first.origin, provider.issuer);
      assert.equal(first.searchParams.get("resource"), url.href);
      assert.equal(first.searchParams.get("code_challenge_method"), "S256");
      assert.equal(host.tokens()?.scope, "notes");
      assert.equal(host.tokens()?.access_token.split(".").length, format === "jwt" ? 3 : 1);

      await client.connect(host.transport());
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      const note = { id: 1, title: "Buy milk", body: "" };
      const added = await client.callTool({ name: "add_note", arguments: { title: note.title } });
      assert.deepEqual(added.structuredContent, note);

      const deletion = { name: "delete_note", arguments: { id: note.id } };
      await assert.rejects(client.callTool(deletion), UnauthorizedError);
      assert.deepEqual(await host.notesOverRest(), [note]);
      await host.authorize("user-1");
      assert.equal(host.tokens()?.scope, "notes notes:delete");
      assert.equal(textOf(await client.callTool(deletion)), "The API answered 204 No Content.");
      assert.deepEqual(await host.notesOverRest(), []);

      assert.deepEqual(host.refusals, [401, 403]);
      assert.equal(provider.introspections() >= 2, format === "opaque");
    });
  }
}

async function startNotes(t: TestContext, format: "jwt" | "opaque") {
  const provider = await startIdentityProvider(format, ["notes", "notes:delete"]);
  t.after(provider.stop);
  const { id, secret } = provider.credentials;
  const notes = await startExample("notes", {
    env: {
      NOTES_DATABASE: ":memory:",
      NOTES_ISSUER: provider.issuer,
      ...(format === "opaque" && { NOTES_CLIENT_ID: id, NOTES_CLIENT_SECRET: secret }),
    },
  });
  t.after(() => notes.stop());
  return { provider, url: notes.url };
}

/** An application around the client. It begins with the endpoint's URL and nothing else. */
class Host implements OAuthClientProvider {
  readonly redirectUrl = REDIRECT_URL;
  readonly clientMetadata = { redirect_uris: [REDIRECT_URL], token_endpoint_auth_method: "none" };
  /** The status of each challenge that the endpoint has answered with. */
  readonly refusals: number[] = [];

  #endpoint: URL;
  #transport?: StreamableHTTPClientTransport;
  #discovery?: OAuthDiscoveryState;
  #registration?: StoredOAuthClientInformation;
  #authorization?: URL;
  #verifier = "";
  #tokens?: StoredOAuthTokens;

  constructor(endpoint: URL) {
    this.#endpoint = endpoint;
  }

  transport(): StreamableHTTPClientTransport {
    this.#transport = new StreamableHTTPClientTransport(this.#endpoint, {
      authProvider: this,
      fetch: async (url, init) => {
        const response = await fetch(url, init);
        if (response.headers.has("www-authenticate")) this.refusals.push(response.status);
        return response;
      },
    });
    return this.#transport;
  }

  /** Sends the user where the client asked to, redeems the code, and gives that URL. */
  async authorize(user: string): Promise<URL> {
    const url = this.#authorization;
    assert.ok(url && this.#transport, "The client did not ask for a sign-in.");
    this.#authorization = undefined;
    await this.#transport.finishAuth((await signIn(user, url)).searchParams);
    return url;
  }

  async notesOverRest(): Promise<unknown> {
    const headers = { authorization: `Bearer ${this.#tokens?.access_token}` };
    const response = await fetch(new URL("/notes", this.#endpoint), { headers });
    return (await response.json()).notes;
  }

  discoveryState = () => this.#discovery;
  clientInformation = () => this.#registration;
  codeVerifier = () => this.#verifier;
  tokens = () => this.#tokens;

  saveDiscoveryState(discovery: OAuthDiscoveryState) {
    this.#discovery = discovery;
  }

  saveClientInformation(registration: StoredOAuthClientInformation) {
    this.#registration = registration;
  }

  saveCodeVerifier(verifier: string) {
    this.#verifier = verifier;
  }

  redirectToAuthorization(url: URL) {
    this.#authorization = url;
  }

  saveTokens(tokens: StoredOAuthTokens) {
    this.#tokens = tokens;
  }
}
