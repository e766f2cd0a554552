import type { ConformanceCase } from "../../../src/index.ts";
import { fakeCommand } from "../stand-ins.ts";

const script = `
case $1 in
init) echo locked >.terraform.lock.hcl ;;
plan) echo saved >"\${5#-out=}"; echo "Plan: 1 to add"; exit 2 ;;
*) exit 1 ;;
esac`;

export default {
  setUp(scene) {
    fakeCommand(scene, "tofu", script);
    return { settings: { options: { directory: "infra" } } };
  },
  files: { "infra/main.tf": "" },
  delivers: "plan",
} satisfies ConformanceCase;
