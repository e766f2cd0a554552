import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { invokeProgram, programEvents } from "../families/program.ts";

export const cloudflareAgents: Adapter = defineAdapter({
  name: "cloudflare_agents",
  title: "Your own Cloudflare Worker",
  evidence: "binary",
  evidenceVersion: "(workerd 1.20261117.1)",
  note: "Deploy a Worker that follows the contract in docs/drivers.md, and set `baseUrl`. The example runs in Cloudflare's runtime, with a stand-in for Workers AI, and has never been deployed.",
  providers: [{ name: "worker", keys: ["CLOUDFLARE_AGENT_TOKEN"], baseUrl: null }],
  options: () =>
    z.strictObject({
      agent: z
        .string()
        .regex(/^[\w-]+$/)
        .default("divisi"),
    }),
  withholds: ["edit", "shell"],
  takesEffort: true,
  invoke: (call) => invokeProgram("cloudflare-agents", call, call.options),
  readLine: programEvents,
});
