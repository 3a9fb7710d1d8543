import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { type Browser, chromium } from "playwright-core";

/** Starts the system's `chromium`, or the binary that `CHROMIUM` names, headless. */
export function launch(): Promise<Browser> {
  const name = process.env.CHROMIUM || "chromium";
  const directories = name.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter);
  const executablePath = directories.map((directory) => resolve(directory, name)).find(existsSync);
  if (!executablePath) {
    throw new Error(`There is no ${name}: install Chromium, or set CHROMIUM to its path.`);
  }
  // The sandbox does not run as root.
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0 });
}
