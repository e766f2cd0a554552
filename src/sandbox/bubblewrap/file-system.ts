import { existsSync, lstatSync, readdirSync, readlinkSync, statSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Folders } from "../../adapters/invocation.ts";
import { isWithin } from "../../util/host-files.ts";
import type { Confinement } from "../sandbox.ts";
import { user } from "./isolation.ts";
import { clearMountPoint } from "./mount-point.ts";
import { systemFolders, viewsOf } from "./views.ts";

// Not /tmp and /home: what appears at its own path would then be mounted within a folder that the process controls.
export const folders: Folders = { worktree: "/sandbox/work", home: "/sandbox/home", tmp: "/sandbox/tmp" };
export const socketsFolder = "/sandbox/network";

/** The rest of /etc is where a machine keeps its secrets. */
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

interface Host {
  /** The launch's own, which holds its sockets. */
  folder: string;
  hidden: readonly string[];
  tmpfsSize: string[];
}

interface Layer {
  target: string;
  args: string[];
}

/** Bubblewrap's arguments for all that a process sees. Nothing is there unless it is named here. */
export function fileSystemOf(confinement: Confinement, { folder, hidden, tmpfsSize }: Host): string[] {
  const { place } = confinement;
  const ownFile = (name: string, content: string): string => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const passwd = ownFile("passwd", `agent:x:${user.uid}:${user.gid}::${folders.home}:/bin/sh\n`);
  const group = ownFile("group", `agent:x:${user.gid}:\n`);
  const hosts = ownFile("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n");
  const empty = ownFile("empty", "");

  const settings = [...readdirSync("/etc").filter((name) => systemSettings.test(name)), ...nestedSettings];
  const shown = [...settings.map((name) => join("/etc", name)), ...confinement.shown];
  const layers: Layer[] = [
    ...viewsOf(shown, hidden).map(({ kind, source, target }) => {
      if (kind === "link") return { target, args: ["--symlink", source, target] };
      if (kind === "bind") return bind(source, target);
      return statSync(source).isDirectory() ? { target, args: ["--tmpfs", target] } : bind(empty, target);
    }),
    ...[bind(passwd, "/etc/passwd"), bind(group, "/etc/group"), bind(hosts, "/etc/hosts"), bind(folder, socketsFolder)],
    ...ownFolders.map((name) => bind(place[name], folders[name], true)),
    ...place.overlays.map(({ lower, upper, work, target }) => {
      const inside = translate(target, place, folders) ?? target;
      clearMountPoint(place, target, lower);
      return { target: inside, args: ["--overlay-src", lower, "--overlay", upper, work, inside] };
    }),
    ...confinement.mounts.flatMap(({ source, target = source, writable }) => {
      if (!existsSync(source)) return [];
      const onHost = translate(target, folders, place);
      if (onHost) clearMountPoint(place, onHost, source);
      return [bind(source, target, writable)];
    }),
  ];
  return [
    [...systemArguments(), ...tmpfsSize, "--tmpfs", "/tmp", ...tmpfsSize, "--tmpfs", "/dev/shm"],
    // Outer ones first. The sort is stable, so at one path a mask covers a view, and a mount covers both.
    layers.sort((a, b) => a.target.length - b.target.length).flatMap(({ args }) => args),
    ["--remount-ro", "/dev", "--remount-ro", "/"],
  ].flat();
}

const ownFolders = ["worktree", "home", "tmp"] as const;

/** The same path within the other set of folders. Null for one that lies in none. */
function translate(path: string, from: Folders, to: Folders): string | null {
  const name = ownFolders.find((name) => isWithin(resolve(path), from[name]));
  return name ? join(to[name], relative(from[name], path)) : null;
}

function bind(source: string, target: string, writable: boolean = false): Layer {
  return { target, args: [writable ? "--bind" : "--ro-bind", source, target] };
}
