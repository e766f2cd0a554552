import { spawn } from "../util/exec.ts";

/** Tries to show a page. A machine may have no browser, so the caller prints the URL too. */
export function openInBrowser(url: string): void {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const systemOpener = process.platform === "darwin" ? "open" : (DISPLAY || WAYLAND_DISPLAY) && "xdg-open";
  const opener = BROWSER || systemOpener;
  if (!opener) return;
  spawn(opener, [url], { env: process.env, stdio: "ignore", detached: true }).unref();
}
