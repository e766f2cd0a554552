// The parts of a workflow and of a composite action that detection reads.
import * as z from "zod";

const text = z.union([z.string(), z.number(), z.boolean(), z.null()]).transform((value) => String(value ?? ""));
/** GitHub also allows one expression in place of the map, which reads as empty. */
const texts = z.record(z.string(), text.catch("")).catch({});
const list = z
  .union([z.array(text), z.string().transform((item) => [item])])
  .optional()
  .catch(undefined);
const runDefaults = z
  .object({ run: z.object({ shell: text.optional(), "working-directory": text.optional() }) })
  .transform(({ run }) => run)
  .catch({});
const inputDefaults = z
  .record(z.string(), z.object({ default: z.unknown().optional() }).catch({}))
  .catch({})
  .transform((inputs) =>
    Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.default ?? ""])),
  );

export const StepFile = z.object({
  name: text.optional(),
  if: text.optional(),
  "continue-on-error": text.optional(),
  uses: text.optional(),
  with: texts,
  run: text.optional(),
  shell: text.optional(),
  "working-directory": text.optional(),
  env: texts,
});
export type StepFile = z.infer<typeof StepFile>;

export const JobFile = z.object({
  if: text.optional(),
  "continue-on-error": text.optional(),
  needs: list,
  "runs-on": z.unknown().optional(),
  strategy: z.object({ matrix: z.unknown().optional() }).catch({}),
  container: z.unknown().optional(),
  environment: z.unknown().optional(),
  services: z.record(z.string(), z.unknown()).catch({}),
  env: texts,
  defaults: runDefaults,
  steps: z.array(StepFile).default([]),
  /** A reusable workflow. */
  uses: text.optional(),
  with: z.record(z.string(), z.unknown()).catch({}),
});
export type JobFile = z.infer<typeof JobFile>;

const Trigger = z
  .object({
    types: list,
    paths: list,
    branches: list,
    "branches-ignore": list,
    tags: list,
    "tags-ignore": list,
    inputs: inputDefaults,
  })
  .catch({ inputs: {} });

export type Trigger = z.infer<typeof Trigger>;

export const WorkflowFile = z.object({
  on: z.preprocess(
    (events) =>
      typeof events === "string" || Array.isArray(events)
        ? Object.fromEntries([events].flat().map((event) => [event, {}]))
        : (events ?? {}),
    z.record(z.string(), Trigger),
  ),
  env: texts,
  defaults: runDefaults,
  jobs: z.record(z.string(), JobFile),
});
export type WorkflowFile = z.infer<typeof WorkflowFile>;

export const CompositeAction = z.object({
  inputs: inputDefaults,
  runs: z.object({ using: z.literal("composite"), steps: z.array(StepFile) }),
});
