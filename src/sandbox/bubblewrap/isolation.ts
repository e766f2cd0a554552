// Many tools refuse to run as root, or try to do what only root can.
export const user = { uid: process.getuid?.() || 1000, gid: process.getgid?.() || 1000 };

/** Bubblewrap's arguments for all but the file system. */
export const isolation = [
  ["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
  ["--uid", String(user.uid), "--gid", String(user.gid), "--hostname", "sandbox", "--cap-drop", "ALL"],
  ["--die-with-parent", "--new-session", "--as-pid-1"],
].flat();
