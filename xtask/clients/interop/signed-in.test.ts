import assert from "node:assert/strict";
import { after, describe, it, type TestContext } from "node:test";
import { startIssuer } from "../cluster/issuer.ts";
import { until } from "../cluster/wait.ts";
import { type RunningExample, startExample } from "../support/example.ts";
import { type Answers, type Connection, RELEASES } from "./clients.ts";
import { connect, follow, notified, textOf } from "./pairings.ts";

const LATEST = "notes://latest";

const issuer = await startIssuer();
// Servers outlive their tests, so that no client sees its connection break.
const servers: RunningExample[] = [];
after(async () => {
  await Promise.all(servers.map((server) => server.stop()));
  issuer.close();
});

async function start(name: string, env: Record<string, string>): Promise<RunningExample> {
  const server = await startExample(name, { env });
  servers.push(server);
  return server;
}

const startNotes = () =>
  start("notes", { NOTES_DATABASE: ":memory:", NOTES_ISSUER: issuer.origin });
const tokenOf = (user: string, url: URL) => issuer.token(user, url.href, "notes notes:delete");
const heard = (agent: Connection) => notified(agent, "resources/updated").map(({ uri }) => uri);

/** Waits for the notices of these URIs, and for no others, and then forgets them. */
async function hears(agent: Connection, ...uris: string[]): Promise<void> {
  await until(`notices of ${uris}`, () => heard(agent).length >= uris.length);
  assert.deepEqual(heard(agent).sort(), uris.sort());
  agent.received.clear();
}

for (const release of RELEASES.filter(({ revision }) => revision >= "2025-03-26")) {
  const signIn = (test: TestContext, url: URL, user: string, answers?: Answers) =>
    connect(test, release, url, answers, tokenOf(user, url));

  describe(`${release.revision}, signed in (${release.name})`, () => {
    if (release.revision >= "2025-06-18") {
      it("a bulk delete waits for the user's confirmation", async (test) => {
        const decisions = [false, true];
        const elicit = () => ({ action: "accept", content: { delete: decisions.shift() } });
        const agent = await signIn(test, (await startNotes()).url, "ada", { elicit });
        const { client } = agent;
        const read = () => client.readResource({ uri: "notes://note/1" });
        const deleteTagged = { name: "delete_tagged", arguments: { tag: "shop" } };
        await client.callTool({ name: "add_note", arguments: { title: "Milk", tag: "shop" } });
        await follow(agent, "notes://note/1");

        assert.match(textOf(await client.callTool(deleteTagged)), /did not confirm/);
        assert.equal((await read()).contents.length, 1);
        assert.equal(textOf(await client.callTool(deleteTagged)), "Notes deleted: 1.");
        await assert.rejects(read(), /not found/);
        await hears(agent, "notes://note/1");
      });
    }

    it("an abort stops the tool within a step", async (test) => {
      const server = await start("production", { OAUTH_ISSUER: issuer.origin, REDIS_URL: "" });
      const agent = await signIn(test, server.url, "ada");
      const abort = new AbortController();
      const call = agent.client.callTool(
        { name: "wait", arguments: { milliseconds: 10_000 } },
        { signal: abort.signal, onprogress: () => abort.abort(new Error("seen enough")) },
      );
      await assert.rejects(call, /seen enough/);

      const end = await until("the call's end", () => /"call ended".*/.exec(server.output())?.[0]);
      assert.match(end, /"caller":"ada".*"outcome":"failed","cancelled":true/);
      // Each of the four steps begins with a report.
      assert.equal(notified(agent, "progress").length, 1);
    });

    it("a change, over REST or by a tool, is announced to the owner alone", async (test) => {
      const { url } = await startNotes();
      async function rest(user: string, method: string, path: string, note?: object) {
        const authorization = `Bearer ${tokenOf(user, url)}`;
        const headers = { authorization, "content-type": "application/json" };
        const body = JSON.stringify(note);
        assert.ok((await fetch(new URL(path, url), { method, headers, body })).ok);
      }
      const [ada, bob] = [await signIn(test, url, "ada"), await signIn(test, url, "bob")];
      await rest("ada", "POST", "/notes", { title: "Diary" });
      await rest("bob", "POST", "/notes", { title: "Hiring" });
      await follow(ada, LATEST, "notes://note/1");
      await follow(bob, LATEST, "notes://note/2");
      if (release.revision >= "2026-07-28") await follow(bob, "notes://note/1");
      else await assert.rejects(follow(bob, "notes://note/1"), /not found/);

      await ada.client.callTool({ name: "add_note", arguments: { title: "Milk" } });
      await hears(ada, LATEST);
      await rest("ada", "POST", "/notes", { title: "Tea" });
      await hears(ada, LATEST);
      await rest("ada", "DELETE", "/notes/1");
      await hears(ada, LATEST, "notes://note/1");

      // A notice of Ada's would have come ahead of these.
      await rest("bob", "DELETE", "/notes/2");
      await hears(bob, LATEST, "notes://note/2");
      assert.deepEqual(heard(ada), []);
    });
  });
}
