import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { type SdkOptions, sdkOptions, sdkProgram } from "../families/sdk.ts";

export interface CodebuffOptions extends SdkOptions {
  agent: string;
}

export const codebuff: Adapter<CodebuffOptions> = defineAdapter<CodebuffOptions>({
  ...sdkProgram("codebuff", "@codebuff/sdk"),
  name: "codebuff",
  title: "Codebuff SDK",
  evidence: "binary",
  evidenceVersion: "0.10.7",
  note: "Install the SDK yourself, and name its folder in `options.folder`. `options.agent` is an id from its store. It has met only a stand-in of Codebuff's service, written from its source.",
  providers: [
    { name: "codebuff", keys: ["CODEBUFF_API_KEY"], baseUrl: "https://www.codebuff.com", fixedAddress: true },
  ],
  options: () => sdkOptions.extend({ agent: z.string().default("codebuff/base@0.0.16") }),
  choosesModel: false,
  takesEffort: true,
});
