import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import type { Phase } from "../../src/config/settings.ts";
import { startHttpServer } from "../support/http-server.ts";
import { startLauncher } from "../support/launcher.ts";
import { sandboxTest } from "../support/sandbox.ts";
import { standInManagers } from "../support/stand-in-tools.ts";

const allowing = (...gates: string[]) => ({ server: { network: { setup: [], agent: [], gates } } });

/** Each gives the body or status that it got, or else the error's code. */
const clients = `
  import { once } from "node:events";
  import { request } from "node:http";
  import { text } from "node:stream/consumers";
  const direct = (url) => fetch(url).then((reply) => reply.text(), (error) => error.cause.code);
  const proxied = async (path) => {
    const [reply] = await once(request(process.env.HTTP_PROXY, { path, method: "POST" }).end("sent"), "response");
    return reply.statusCode === 200 ? text(reply) : reply.statusCode;
  };
  const tunnelled = async (path) => {
    const [reply, socket] = await once(request(process.env.HTTPS_PROXY, { path, method: "CONNECT" }).end(), "connect");
    if (reply.statusCode !== 200) return socket.destroy() && reply.statusCode;
    socket.write("GET / HTTP/1.0\\r\\n\\r\\n");
    return (await text(socket)).split("\\n").at(-1);
  };
  const everyWay = async (port) => console.log("%s %s %s", await direct("http://localhost:" + port),
    await proxied("http://localhost:" + port + "/path"), await tunnelled("localhost:" + port));
`;

sandboxTest("a listed port is reached every way, in its phase only, and an unlisted one is reported", async () => {
  const [listed, unlisted] = [await startHttpServer(), await startHttpServer()];
  const { node } = await startLauncher("bubblewrap", allowing(`localhost:${listed.port}`));
  const gate = await node(`${clients} await everyWay(${listed.port}); await everyWay(${unlisted.port});`);
  expect(gate.output).toBe("hello hello hello\nECONNREFUSED 403 403\n");
  expect(gate.blockedHosts).toEqual([{ host: `localhost:${unlisted.port}`, phase: "gates" }]);
  expect(listed.requests[1]).toMatchObject({ url: "/path", body: "sent" });

  const agent = await node(`${clients} await everyWay(${listed.port});`, { phase: "agent" });
  expect(agent.blockedHosts).toEqual([{ host: `localhost:${listed.port}`, phase: "agent" }]);
  expect([listed.requests.length, unlisted.requests.length]).toEqual([3, 0]);
});

sandboxTest("`public` does not open the runner's loopback, however it is spelt", async () => {
  const mock = await startHttpServer();
  const { node } = await startLauncher("bubblewrap", allowing("public"));
  const hosts = JSON.stringify(["localhost", "127.0.0.1", "127.1", "2130706433", "[::ffff:127.0.0.1]"]);
  const exit = await node(
    `${clients} for (const host of ${hosts}) console.log("%s", await tunnelled(host + ":${mock.port}"));`,
  );
  expect([exit.output, mock.requests]).toEqual(["403\n".repeat(5), []]);
});

sandboxTest("an agent reaches its own endpoint without knowing of a proxy", async () => {
  const endpoint = await startHttpServer();
  const { node } = await startLauncher("bubblewrap", allowing());
  const script = `${clients} console.log(await direct("${endpoint.url}"));`;
  expect((await node(script, { reach: [new URL(endpoint.url)] })).output).toBe("hello\n");
});

sandboxTest("a port is forwarded as plain TCP, with large replies and half-closed connections", async () => {
  const echo = createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
  await once(echo.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void echo.close());
  const { port } = echo.address() as AddressInfo;
  const { node } = await startLauncher("bubblewrap", allowing(`localhost:${port}`));
  const exit = await node(`
    import { connect } from "node:net";
    import { buffer } from "node:stream/consumers";
    console.log("%s", (await buffer(connect(${port}, "127.0.0.1").end(Buffer.alloc(5e6)))).length);`);
  expect(exit.output).toBe("5000000\n");
});

sandboxTest("two sandboxes each serve on the same port of their own loopback, which the runner also uses", async () => {
  const { port } = await startHttpServer();
  const script = `${clients}
    const { createServer } = await import("node:http");
    await once(createServer((_, response) => response.end("own")).listen(${port}), "listening");
    console.log(await direct("http://localhost:${port}"));
    process.exit();`;
  const launchers = [await startLauncher("bubblewrap", allowing()), await startLauncher("bubblewrap", allowing())];
  const exits = await Promise.all(launchers.map(({ node }) => node(script)));
  expect(exits.map(({ output }) => output)).toEqual(["own\n", "own\n"]);
});

sandboxTest("the list of blocked hosts is short and plain, and bad requests or a dead host do no harm", async () => {
  const gone = await startHttpServer();
  gone.stop();
  const { node, secrets } = await startLauncher("bubblewrap", allowing(`localhost:${gone.port}`));
  secrets.add("dummy-password");
  const exit = await node(`${clients}
    console.log("%s %s %s", await proxied("/"), await tunnelled("::"), await tunnelled("localhost:${gone.port}"));
    for (const name of ["dummy-password", "a!b(c)", ...Array(30).keys()]) await tunnelled("x" + name + ".invalid:443");`);
  expect(exit.output).toBe("502 502 502\n");
  expect(exit.blockedHosts).toHaveLength(20);
  expect(exit.blockedHosts.slice(0, 2).map(({ host }) => host)).toEqual(["x[masked].invalid", "xa-b-c-.invalid"]);
});

sandboxTest("a tool is asked for its default registry when a request needs that, and only once", async () => {
  const [registry, listed, other] = [await startHttpServer(), await startHttpServer(), await startHttpServer()];
  const { PATH, asked } = standInManagers({ npm: `echo ${registry.url}` });
  const server = { network: { setup: [], gates: ["registries", `127.0.0.1:${listed.port}`] } };
  const { node } = await startLauncher("bubblewrap", { server, env: { PATH, npm_config_globalconfig: "/none" } });
  const get = async ({ url }: { url: string }, phase: Phase = "gates") =>
    (await node(`${clients} console.log("%s", await proxied("${url}"));`, { phase })).output;

  expect([await get(listed), await get(registry, "setup"), asked()]).toEqual(["hello\n", "403\n", []]);
  expect([await get(registry), await get(other), await get(registry)]).toEqual(["hello\n", "403\n", "hello\n"]);
  expect(asked().filter((name) => name === "npm")).toEqual(["npm"]);
});

sandboxTest(
  "the host that a default index keeps its files on is allowed, once any phase has used the index",
  async () => {
    const files = await startHttpServer();
    const index = await startHttpServer((response) => response.end(`<a href="${files.url}/pip.whl">`));
    const { PATH } = standInManagers({ uv: `echo "The default package index (by default: <${index.url}/simple>)"` });
    const server = { network: { setup: [`127.0.0.1:${index.port}`], gates: ["registries"] } };
    const { node } = await startLauncher("bubblewrap", { server, env: { PATH, PIP_INDEX_URL: "" } });
    const download = async () => (await node(`${clients} console.log("%s", await proxied("${files.url}"));`)).output;

    expect([await download(), index.requests]).toEqual(["403\n", []]);
    await node(`${clients} await proxied("${index.url}/simple/flask/");`, { phase: "setup" });
    expect([await download(), await download()]).toEqual(["hello\n", "hello\n"]);
    expect(index.requests.map(({ url }) => url)).toEqual(["/simple/flask/", "/simple/pip/"]);
  },
);
