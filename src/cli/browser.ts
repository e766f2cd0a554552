import { spawn } from "node:child_process";

/** Tries to show a page. A machine may have no browser, so the caller prints the address too. */
export function openInBrowser(url: string): void {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const usual = process.platform === "darwin" ? "open" : (DISPLAY || WAYLAND_DISPLAY) && "xdg-open";
  const opener = BROWSER || usual;
  if (!opener) return;
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
