import assert from "node:assert/strict";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider, { type Configuration } from "oidc-provider";

const LIFETIME_SECONDS = 3600;
const MAX_PAGES = 20;

export interface IdentityProvider {
  issuer: string;
  /** What a resource server introspects tokens with. */
  credentials: { id: string; secret: string };
  /** How many introspection requests it has had. */
  introspections(): number;
  stop(): void;
}

/** Starts `oidc-provider` on loopback. Any client may register, and any resource has `scopes`. */
export async function startIdentityProvider(
  format: "jwt" | "opaque",
  scopes: string[],
): Promise<IdentityProvider> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const credentials = { id: "resource-server", secret: randomUUID() };
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

  const configuration: Configuration = {
    clients: [
      {
        client_id: credentials.id,
        client_secret: credentials.secret,
        grant_types: [],
        response_types: [],
      },
    ],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    pkce: { required: () => true },
    // A client registers with the scopes of its first challenge. Held to those, it cannot step up.
    extraClientMetadata: {
      properties: ["scope"],
      validator: (_context, _key, _value, metadata) => {
        metadata.scope = undefined;
      },
    },
    ttl: Object.fromEntries(
      ["AccessToken", "Grant", "Interaction", "Session"].map((kind) => [kind, LIFETIME_SECONDS]),
    ),
    features: {
      registration: { enabled: true },
      introspection: {
        enabled: true,
        allowedPolicy: (_, caller) => caller.clientId === credentials.id,
      },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: () => ({ scope: scopes.join(" "), accessTokenFormat: format }),
      },
    },
  };
  const provider = new Provider(issuer, configuration);
  let introspections = 0;
  provider.use((context, next) => {
    if (context.path === provider.pathFor("introspection")) introspections += 1;
    return next();
  });
  server.on("request", provider.callback());

  return {
    issuer,
    credentials,
    introspections: () => introspections,
    stop: () => server.close().closeAllConnections(),
  };
}

/**
 * Plays a browser whose user signs in and consents on the provider's own pages. Gives the URL to
 * which the provider then redirects, without visiting it.
 */
export async function signIn(user: string, authorization: URL): Promise<URL> {
  const cookies = new Map<string, string>();
  let url = authorization;
  let form: URLSearchParams | undefined;

  for (let page = 0; page < MAX_PAGES; page += 1) {
    if (url.origin !== authorization.origin) return url;
    const response = await fetch(url, {
      method: form ? "POST" : "GET",
      body: form,
      headers: { cookie: [...cookies.values()].join("; ") },
      redirect: "manual",
    });
    for (const cookie of response.headers.getSetCookie()) {
      cookies.set(cookie.replace(/=.*/, ""), cookie.replace(/;.*/, ""));
    }

    const html = await response.text();
    const location = response.headers.get("location");
    if (location) {
      url = new URL(location, url);
      form = undefined;
    } else {
      const prompt = /name="prompt" value="(\w+)"/.exec(html)?.[1];
      assert.ok(prompt, `The provider showed no form: ${html}`);
      form = new URLSearchParams({ prompt, login: user, password: "any" });
    }
  }
  assert.fail("The provider never redirected to the client.");
}
