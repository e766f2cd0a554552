import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** The whole environment of the stand-in's git, which reads none of the user's settings. */
export function gitEnvironment(folder: string): Record<string, string> {
  return { PATH: process.env.PATH ?? "", GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: join(folder, "gitconfig") };
}

export async function prepareGit(folder: string): Promise<void> {
  await mkdir(join(folder, "hooks"));
  await writeFile(join(folder, "hooks", "pre-receive"), preReceiveHook, { mode: 0o755 });
  await writeFile(signersFile(folder), "");
  await writeFile(
    join(folder, "gitconfig"),
    `[core]
      hooksPath = ${JSON.stringify(join(folder, "hooks"))}
      fsync = none
    [receive]
      autogc = false
      fsckObjects = true
      hideRefs = refs/pull
    [uploadpack]
      allowAnySHA1InWant = true
      allowFilter = true
    [gpg "ssh"]
      allowedSignersFile = ${JSON.stringify(signersFile(folder))}
    `,
  );
}

export function signersFile(folder: string): string {
  return join(folder, "allowed-signers");
}

// The hook asks the stand-in over descriptor 3, and an empty line lets the push in.
const preReceiveHook = `#!/bin/sh
{ echo "$GIT_QUARANTINE_PATH"; cat; echo end; } >&3
read -r refusal <&3
[ -z "$refusal" ] && exit 0
printf '%b\\n' "$refusal" >&2
exit 1
`;
