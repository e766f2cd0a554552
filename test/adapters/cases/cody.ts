import type { ConformanceCase } from "../../../src/index.ts";
import { editingReply, fakeCommand } from "../stand-ins.ts";

export default {
  setUp(scene) {
    fakeCommand(scene, "cody", `test "$1 $2" = "chat --stdin"\ntest -n "$SRC_ENDPOINT"\n${editingReply}`);
    return { settings: { baseUrl: "https://sourcegraph.example.com" } };
  },
} satisfies ConformanceCase;
