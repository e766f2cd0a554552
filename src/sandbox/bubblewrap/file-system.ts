import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Folders } from "../../adapters/invocation.ts";
import { isWithin } from "../../util/host-files.ts";
import type { SandboxSpec } from "../sandbox.ts";
import { planViews, systemFolders } from "./views.ts";

// Many tools refuse to run as root, or try to do what only root can.
export const user = { uid: process.getuid?.() || 1000, gid: process.getgid?.() || 1000 };

// Not /tmp and /home: host paths under those would then be mounted inside a folder that the process controls.
export const folders: Folders = { worktree: "/sandbox/work", home: "/sandbox/home", tmp: "/sandbox/tmp" };
export const socketsFolder = "/sandbox/network";

/** The parts of /etc that are shown. The rest may hold secrets. */
const systemSettings =
  /^(?:alternatives|ld\.so\.cache|ld-musl-.+|localtime|os-release|services|protocols|mime\.types|fonts|crypto-policies|java.*)$/;
const nestedSettings = [
  ["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates/extracted"],
  ["pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "maven/m2.conf", "maven/logging"],
].flat();

/** The arguments for the system's programs, /proc and /dev. */
export function systemArguments(): string[] {
  const system = systemFolders.filter(existsSync).flatMap((path) => {
    return lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
  });
  // The kernel lets the host's root change its settings without any capability, and bubblewrap leaves them open.
  const kernelSettings = process.getuid?.() === 0 ? ["--ro-bind", "/proc/sys", "/proc/sys"] : [];
  return [...system, "--proc", "/proc", ...kernelSettings, "--dev", "/dev"];
}

interface FileSystemOptions {
  /** The launch's own folder, which holds its sockets. */
  folder: string;
  hidden: readonly string[];
  tmpfsSize: string[];
}

interface Layer {
  target: string;
  args: string[];
}

/** Bubblewrap's arguments for the file system. A process sees only what is listed here. */
export function fileSystemArguments(spec: SandboxSpec, { folder, hidden, tmpfsSize }: FileSystemOptions): string[] {
  const { dirs } = spec;
  const ownFile = (name: string, content: string): string => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const passwd = ownFile("passwd", `agent:x:${user.uid}:${user.gid}::${folders.home}:/bin/sh\n`);
  const group = ownFile("group", `agent:x:${user.gid}:\n`);
  const hosts = ownFile("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n");
  const empty = ownFile("empty", "");

  const settings = [...readdirSync("/etc").filter((name) => systemSettings.test(name)), ...nestedSettings];
  const shown = [...settings.map((name) => join("/etc", name)), ...spec.readOnlyPaths];
  const layers: Layer[] = [
    ...planViews(shown, hidden).map(({ kind, source, target }) => {
      if (kind === "link") return { target, args: ["--symlink", source, target] };
      if (kind === "bind") return bind(source, target);
      return statSync(source).isDirectory() ? { target, args: ["--tmpfs", target] } : bind(empty, target);
    }),
    ...[bind(passwd, "/etc/passwd"), bind(group, "/etc/group"), bind(hosts, "/etc/hosts"), bind(folder, socketsFolder)],
    ...ownFolders.map((name) => bind(dirs[name], folders[name], true)),
    ...dirs.overlays.map(({ lower, upper, work, target }) => {
      const inside = translate(target, dirs, folders) ?? target;
      prepareMountPoint(dirs, target, lower);
      return { target: inside, args: ["--overlay-src", lower, "--overlay", upper, work, inside] };
    }),
    ...spec.mounts.flatMap(({ source, target = source, writable }) => {
      if (!existsSync(source)) return [];
      const onHost = translate(target, folders, dirs);
      if (onHost) prepareMountPoint(dirs, onHost, source);
      return [bind(source, target, writable)];
    }),
  ];
  return [
    [...systemArguments(), ...tmpfsSize, "--tmpfs", "/tmp", ...tmpfsSize, "--tmpfs", "/dev/shm"],
    // Outer mounts first. The sort is stable, so at one path a mask covers a view, and a mount covers both.
    layers.sort((a, b) => a.target.length - b.target.length).flatMap(({ args }) => args),
    ["--remount-ro", "/dev", "--remount-ro", "/"],
  ].flat();
}

const ownFolders = ["worktree", "home", "tmp"] as const;

/** Converts a path between the host's folders and the sandbox's. Null if it is in none of them. */
function translate(path: string, from: Folders, to: Folders): string | null {
  const name = ownFolders.find((name) => isWithin(resolve(path), from[name]));
  return name ? join(to[name], relative(from[name], path)) : null;
}

function bind(source: string, target: string, writable: boolean = false): Layer {
  return { target, args: [writable ? "--bind" : "--ro-bind", source, target] };
}

/**
 * Makes every parent of `target`, a host path within the launch's folders, a real folder. Otherwise bubblewrap would
 * follow a symlink that an earlier process left there, while it can still see the whole host.
 */
function prepareMountPoint({ worktree, home, tmp }: Folders, target: string, source: string): void {
  const root = [worktree, home, tmp].find((folder) => isWithin(target, folder));
  if (!root) throw new Error(`${target} is not within the folders of its launch.`);
  const names = relative(root, target).split("/");
  const endsInFile = !statSync(source).isDirectory();
  let path = root;
  for (const [index, name] of names.entries()) {
    path = join(path, name);
    const wantsFile = endsInFile && index === names.length - 1;
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (wantsFile ? found?.isFile() : found?.isDirectory()) continue;
    rmSync(path, { recursive: true, force: true });
    if (!wantsFile) mkdirSync(path);
  }
}
