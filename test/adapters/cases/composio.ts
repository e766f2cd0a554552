import type { ConformanceCase } from "../../../src/index.ts";
import { fakeCommand, runErrand } from "../stand-ins.ts";

// The work is done only once `status` is asked, as `spawn` returns before it.
const script = `
case $1 in
spawn)
  git worktree add -q -b session "$HOME/session" "origin/$(sed 's/.*"defaultBranch":"\\([^"]*\\).*/\\1/' "$AO_CONFIG_PATH")"
  echo "$3" >"$HOME/pointer-prompt"
  echo SESSION=task-1 ;;
status)
  cd "$HOME/session"
  pointerPrompt=$(cat ../pointer-prompt)
  CONTENT="$CONTENT$(cat "$AO_CONFIG_PATH")"
  ${runErrand}
  echo '[{"name":"task-1","activity":"ready"}]' ;;
session) git worktree remove --force "$HOME/session" ;;
esac`;

export default {
  setUp(scene) {
    fakeCommand(scene, "ao", script);
    for (const helper of ["claude", "tmux"]) fakeCommand(scene, helper, "exit 1");
    return {};
  },
} satisfies ConformanceCase;
