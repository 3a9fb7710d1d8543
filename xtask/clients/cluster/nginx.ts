import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setDefaultCACertificates } from "node:tls";
import { promisify } from "node:util";
import { until } from "./wait.ts";

export interface Nginx {
  accessLog(): Promise<string>;
  stop(): Promise<void>;
}

/** Runs the manual's configuration at `address`, and makes `fetch` trust its new certificate. */
export async function startNginx(address: string, upstreams: string[]): Promise<Nginx> {
  const directory = await mkdtemp(join(tmpdir(), "toolgrain-nginx-"));
  // Under root, the workers run as another user.
  await chmod(directory, 0o755);
  setDefaultCACertificates([await makeCertificate(directory)]);
  const site = await documentedSite([
    ...upstreams.map((upstream, index): Change => [`127.0.0.1:300${index + 1} `, `${upstream} `]),
    ["listen 443", `listen ${address}`],
    ["/etc/ssl/mcp/", ""],
    ["/var/log/nginx/", ""],
  ]);
  await writeFile(join(directory, "nginx.conf"), wrap(site));

  const child = spawn("nginx", ["-p", directory, "-c", "nginx.conf", "-e", "stderr"], {
    // Debian keeps it off an ordinary user's path.
    env: { PATH: [process.env.PATH, "/usr/sbin"].join(delimiter) },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let errors = "";
  child.stderr.on("data", (text) => (errors += text));
  child.once("error", (error) => (errors += error.message));
  const closed = new Promise((done) => child.once("close", done));
  const kill = () => child.kill();
  process.once("exit", kill);

  async function stop() {
    process.off("exit", kill);
    kill();
    await closed;
    await rm(directory, { recursive: true });
  }

  try {
    await until("nginx to listen", async () => {
      assert.equal(child.exitCode, null, `nginx did not start: ${errors}`);
      const response = await fetch(`https://${address}/health`).catch(() => undefined);
      return (await response?.text()) === "ok";
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { accessLog: () => readFile(join(directory, "mcp.log"), "utf8"), stop };
}

async function makeCertificate(directory: string): Promise<string> {
  const command =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=toolgrain " +
    "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem";
  await promisify(execFile)("openssl", command.split(" "), { cwd: directory });
  return readFile(join(directory, "certificate.pem"), "utf8");
}

type Change = [from: string, to: string];

async function documentedSite(changes: Change[]): Promise<string> {
  const manual = await readFile(new URL("../../../docs/production.md", import.meta.url), "utf8");
  const site = /^```nginx\n(.*?)^```/ms.exec(manual)?.[1] ?? "";
  return changes.reduce((text, [from, to]) => {
    assert.ok(text.includes(from), `docs/production.md has no "${from}" in its nginx block.`);
    return text.replaceAll(from, to);
  }, site);
}

/** What the system's nginx.conf would supply, with every file in the test's directory. */
function wrap(site: string): string {
  const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  return `
    daemon off;
    worker_processes 2;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      ${spools.map((name) => `${name}_temp_path ${name};`).join("\n")}
      add_header X-Upstreams $upstream_addr always;
      ${site}
    }`;
}
