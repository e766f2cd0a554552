// Runs in a sandbox. Each argument, `FD:PATH`, pairs a listening TCP socket that it inherits with a Unix socket.
import { connect, createServer } from "node:net";
import { splice } from "./splice.ts";

// A repository's clean-up may `killall node`.
process.title = "divisi-bridge";

for (const pair of process.argv.slice(2)) {
  const [fd, path = ""] = pair.split(":");
  createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    splice(socket, connect({ path, allowHalfOpen: true })),
  ).listen({ fd: Number(fd) });
}
