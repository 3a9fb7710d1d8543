import { generateKeyPairSync, sign } from "node:crypto";
import { type Site, serve } from "./loopback.ts";

export interface Issuer extends Site {
  token(subject: string, audience: string, scope?: string): string;
}

/** As much of an authorization server as a JWT verifier needs: its metadata and its keys. */
export async function startIssuer(): Promise<Issuer> {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const site: Site = await serve((request, response) => {
    const document =
      request.url === "/keys"
        ? { keys: [publicKey.export({ format: "jwk" })] }
        : { issuer: site.origin, jwks_uri: `${site.origin}/keys` };
    response.setHeader("content-type", "application/json").end(JSON.stringify(document));
  });

  function token(sub: string, aud: string, scope?: string) {
    const claims = { iss: site.origin, sub, aud, scope, exp: Math.floor(Date.now() / 1000) + 3600 };
    const signed = [{ alg: "EdDSA", typ: "at+jwt" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${sign(null, Buffer.from(signed), privateKey).toString("base64url")}`;
  }
  return { ...site, token };
}
