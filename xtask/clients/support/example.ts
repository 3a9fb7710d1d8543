import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

const START_TIMEOUT_MS = 30_000;
const STOP_TIMEOUT_MS = 15_000;
const ADDRESS = /(?:http|ws):\/\/(?:\[[\da-f:]+\]|[\w.-]+):\d+(?:\/[\w./~%-]*)?/i;

export interface StartOptions {
  /** Defaults to the one argument `127.0.0.1:0`. */
  args?: string[];
  /** Added to this process's environment. */
  env?: Record<string, string>;
  cwd?: string;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface RunningExample {
  /** The first `http://HOST:PORT/...` or `ws://` URL that the example printed. */
  url: URL;
  pid: number;
  /** What it has written so far, on stdout and stderr. */
  output(): string;
  /** Signals it (SIGTERM by default) and waits for its exit. Safe to call twice. */
  stop(signal?: NodeJS.Signals): Promise<Exit>;
}

/** The path of an example's binary, in the directory that `TOOLGRAIN_BIN` names. */
export function examplePath(name: string): string {
  const directory = process.env.TOOLGRAIN_BIN;
  if (!directory) {
    throw new Error("TOOLGRAIN_BIN is not set: run these tests with `cargo xtask`.");
  }
  const path = join(resolve(directory), process.platform === "win32" ? `${name}.exe` : name);
  if (!existsSync(path)) {
    throw new Error(`The example ${name} is not built: there is no ${path}.`);
  }
  return path;
}

/** Starts an example and waits until it says where it listens. */
export async function startExample(
  name: string,
  { args = ["127.0.0.1:0"], env, cwd }: StartOptions = {},
): Promise<RunningExample> {
  const child = spawn(examplePath(name), args, {
    cwd,
    env: { ...process.env, NO_COLOR: "1", ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const stop = stopper(name, child);
  const lines: string[] = [];
  const output = () => lines.join("\n");

  const listening = Promise.withResolvers<URL>();
  const fail = (why: string) => listening.reject(new Error(`${name} ${why}.\n${output()}`));
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      lines.push(line);
      const address = ADDRESS.exec(line);
      if (address) listening.resolve(new URL(address[0]));
    });
  }
  child.once("error", (error) => fail(`could not start (${error.message})`));
  child.once("close", (code, signal) => fail(`ended with ${signal ?? code} before it listened`));
  const timer = setTimeout(fail, START_TIMEOUT_MS, "did not say where it listens");

  try {
    const url = await listening.promise;
    return { url, pid: child.pid as number, output, stop };
  } catch (error) {
    await stop("SIGKILL");
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

function stopper(name: string, child: ChildProcess): RunningExample["stop"] {
  // A test that fails before its clean-up must not leave a server behind.
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = new Promise<Exit>((done) => {
    child.once("close", (code, signal) => {
      process.off("exit", kill);
      done({ code, signal });
    });
  });

  return async (signal = "SIGTERM") => {
    child.kill(signal);
    let hung = false;
    const timer = setTimeout(() => {
      hung = kill();
    }, STOP_TIMEOUT_MS);
    const exit = await closed;
    clearTimeout(timer);
    if (hung) throw new Error(`${name} did not stop on ${signal}, and was killed.`);
    return exit;
  };
}
