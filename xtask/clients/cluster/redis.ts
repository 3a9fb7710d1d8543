import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { tmpdir } from "node:os";
import type { TestContext } from "node:test";
import { freeAddress } from "./loopback.ts";
import { until } from "./wait.ts";

/** Starts a Redis that writes no files and ends with the test, and gives its URL. */
export async function startRedis(t: TestContext): Promise<string> {
  const url = new URL(`redis://${await freeAddress()}`);
  const args = ["--bind", url.hostname, "--port", url.port, "--save", ""];
  const child = spawn("redis-server", args, { cwd: tmpdir() });
  t.after(() => child.kill());
  let log = "";
  child.stdout.on("data", (text) => (log += text));
  child.once("error", (error) => (log += error.message));

  // Its own log shows that it is this process that holds the port.
  await until("Redis to listen", () => {
    assert.equal(child.exitCode, null, `Redis did not start: ${log}`);
    return log.includes("Ready to accept connections");
  });
  return url.href;
}
