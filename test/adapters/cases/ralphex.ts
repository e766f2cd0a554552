import type { ConformanceCase } from "../../../src/index.ts";
import { fakeCommand, runErrand } from "../stand-ins.ts";

const script = `
for plan; do :; done
pointerPrompt=$(grep -F -e '- [ ]' "$plan")
mkdir -p .ralphex/progress "$(dirname "$plan")/completed"
echo started >.ralphex/progress/plan.txt
mv "$plan" "$(dirname "$plan")/completed"
git checkout -qb plan
${runErrand}`;

export default {
  setUp(scene) {
    fakeCommand(scene, "ralphex", script);
    fakeCommand(scene, "claude", "exit 1");
    return {};
  },
  handsOn: ["--task-model conformance-model:low"],
} satisfies ConformanceCase;
