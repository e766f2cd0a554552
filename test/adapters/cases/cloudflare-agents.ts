import { join } from "node:path";
import type { ConformanceCase } from "../../../src/index.ts";
import { packageRoot } from "../../../src/util/package.ts";
import { startHttpServer } from "../../support/http-server.ts";

const { default: worker } = await import(join(packageRoot, "examples/cloudflare-agent/worker.js"));
const token = "dummy-token-of-the-worker";

// The example Worker itself, with a stand-in for Workers AI.
export default {
  async setUp({ file, answer }) {
    let received = "";
    const AI = {
      async run(model: string, { messages }: { messages: { content: string }[] }) {
        received += `${model}\n${messages.at(-1)?.content}`;
        const response = JSON.stringify({ answer, edits: [file] });
        return { response, usage: { prompt_tokens: 100, completion_tokens: 20 } };
      },
    };
    const server = await startHttpServer(async (response, { url, method, headers: { authorization = "" }, body }) => {
      received += `effort: ${JSON.parse(body).effort}\n`;
      const request = new Request(`http://127.0.0.1${url}`, { method, body, headers: { authorization } });
      const reply: Response = await worker.fetch(request, { AI, AGENT_TOKEN: token });
      response.writeHead(reply.status).end(await reply.text());
    });
    return { settings: { baseUrl: server.url }, env: { CLOUDFLARE_AGENT_TOKEN: token }, received: () => received };
  },
  tokens: { input: 100, cachedInput: 0, output: 20 },
} satisfies ConformanceCase;
