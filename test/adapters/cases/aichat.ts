import type { ConformanceCase } from "../../../src/index.ts";
import { editingReply, fakeCommand } from "../stand-ins.ts";

export default {
  setUp(scene) {
    fakeCommand(scene, "aichat", `test -f "$AICHAT_CONFIG_DIR/config.yaml"\n${editingReply}`);
    return {};
  },
} satisfies ConformanceCase;
