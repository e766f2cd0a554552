import type { Problem } from "../../util/errors.ts";
import { quoted } from "../../util/quoting.ts";
import { blank, field } from "./fields.ts";

/** A path, folder or glob of a plan, with no `./` and no slash at its end. The root is `**`. */
export const planPath = field(inRepository);

/** A glob of the settings. As in CODEOWNERS, `/` in front is the root and `/` behind is a folder. */
export const settingsGlob = field((written) => {
  const glob = written.trim();
  if (glob.startsWith("!")) return { cause: "A glob cannot exclude with `!`.", remedy: "List only what should match." };
  const path = inRepository(glob.replace(/^\//, "./"));
  return typeof path === "string" && glob.endsWith("/") && !path.endsWith("**") ? `${path}/**` : path;
});

function inRepository(written: string): string | Problem {
  if (written.trim() === "") return blank;
  const steps = written.split("/").filter((step) => step !== "" && step !== ".");
  const remedy = "Give a path from the repository's root, such as `src/app.ts`.";
  if (Buffer.byteLength(written) > 4096) return { cause: "The path is longer than 4096 bytes.", remedy };
  if (/^(\/|~\/|\\\\|[a-z]:[\\/])/i.test(written)) return { cause: `${quoted(written)} is an absolute path.`, remedy };
  if (written.split(/[\\/]/).includes("..")) {
    return { cause: `${quoted(written)} has \`..\`, which can lead outside the repository.`, remedy };
  }
  if (steps.some((step) => step.toLowerCase() === ".git")) {
    return { cause: `${quoted(written)} is git's own data, not a file of the repository.`, remedy: "Remove it." };
  }
  return steps.join("/") || "**";
}
