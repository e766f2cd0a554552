import { expect, test } from "vitest";
import { startHttpServer } from "../support/http-server.ts";
import { startWorld } from "../support/world.ts";

test("behind a proxy, the label is made for an App that was installed before the server first ran", async () => {
  const proxy = await startHttpServer((response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).write(": open\n\n");
  });
  await using world = await startWorld({ env: { WEBHOOK_PROXY_URL: `${proxy.url}/channel` } });

  await world.until(() => world.standIn.requests.some(isLabelMade));
  await world.settle();

  expect(world.standIn.requests.filter(isLabelMade)).toMatchObject([{ status: 201, body: { name: "orchestrate" } }]);
});

function isLabelMade({ method, path }: { method: string; path: string }) {
  return method === "POST" && path.endsWith("/labels");
}
