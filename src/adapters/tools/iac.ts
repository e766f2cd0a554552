import * as z from "zod";
import { type Adapter, defineAdapter } from "../definition.ts";
import { invokeProgram, programEvents } from "../families/program.ts";

interface IacOptions {
  directory?: string;
  stack?: string;
}

export interface IacProgramOptions extends IacOptions {
  apply: boolean;
  /** The plan to apply, or else where to save one. */
  planFile: string;
}

export const iac: Adapter<IacOptions> = defineAdapter({
  name: "iac",
  title: "OpenTofu, Terraform or Pulumi",
  evidence: "binary",
  evidenceVersion: "(OpenTofu 1.11.5, Terraform 1.15.5, Pulumi 3.125.0)",
  note: "It plans, and applies only a saved plan that was approved. Pulumi has been run only with a program that declares nothing.",
  command: ["tofu", "terraform", "pulumi"],
  versionArgs: ["version"],
  // Pulumi's saved plans are experimental.
  env: {
    TF_IN_AUTOMATION: "1",
    CHECKPOINT_DISABLE: "1",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_EXPERIMENTAL: "true",
  },
  options: () => z.strictObject({ directory: z.string().optional(), stack: z.string().optional() }),
  auto: "never",
  canPlan: false,
  canApply: true,
  choosesModel: false,
  strays: [
    "**/.terraform/**",
    "**/.terraform.lock.hcl",
    "**/*.tfstate",
    "**/*.tfstate.backup",
    "**/Pulumi.*.{yaml,yml}",
  ],

  invoke(call) {
    const { apply, options, folders } = call;
    const planFile = `${folders.tmp}/saved.plan`;
    return {
      ...invokeProgram<IacProgramOptions>("iac", call, { ...options, apply: apply !== null, planFile }),
      ...(apply === null ? { readBack: ["saved.plan"] } : { files: { tmp: { "saved.plan": apply } } }),
    };
  },

  readLine: programEvents,
  finish({ files }, report) {
    report.outcome = { artifact: files["saved.plan"] ?? null };
  },
});
