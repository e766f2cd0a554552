import { join } from "node:path";
import { execa } from "execa";
import { scratch } from "./scratch.ts";
import { installedTool } from "./tools.ts";

export const smallModel = "smollm2";

// The model's own chat format. It has no place for tools, so Ollama refuses a request that offers any.
const chatTemplate = `{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
`;

/** The real Ollama server on loopback, serving `weights`, or else SmolLM2, as `smallModel`. `parameters` are a Modelfile's. */
export async function startOllama(parameters: Record<string, number> = {}, template = chatTemplate, weights?: string) {
  const home = scratch({
    Modelfile: [
      `FROM ${weights ?? installedTool("smollm2")}`,
      `TEMPLATE """${template}"""`,
      "PARAMETER stop <|im_end|>",
      ...Object.entries({ temperature: 0, num_predict: 256, ...parameters }).map(
        (pair) => `PARAMETER ${pair.join(" ")}`,
      ),
    ].join("\n"),
  });
  // On a processor, flash attention is the slower kind.
  const ollama = (host: string) =>
    execa({
      extendEnv: false,
      env: { HOME: home, PATH: "/usr/bin:/bin", OLLAMA_HOST: host, OLLAMA_NO_CLOUD: "1", OLLAMA_FLASH_ATTENTION: "0" },
    });
  const command = installedTool("ollama/bin/ollama");
  const server = ollama("127.0.0.1:0")(command, ["serve"], { reject: false });
  const stop = async () => {
    server.kill();
    await server;
  };
  try {
    const host = await new Promise<string>((resolve, reject) => {
      let log = "";
      server.stderr.on("data", (chunk) => {
        log += chunk;
        const address = /Listening on (127\.0\.0\.1:\d+) /.exec(log)?.[1];
        if (address) resolve(address);
      });
      server.then(() => reject(new Error(`Ollama ended:\n${log}`)));
    });
    const faster = weights ? [] : ["--quantize", "q8_0"];
    await ollama(host)(command, ["create", smallModel, ...faster, "--file", join(home, "Modelfile")]);
    return { url: `http://${host}`, [Symbol.asyncDispose]: stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
