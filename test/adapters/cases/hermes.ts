import type { ConformanceCase } from "../../../src/index.ts";
import { fakeCommand } from "../stand-ins.ts";

const usage = { input_tokens: 90, cache_write_tokens: 10, cache_read_tokens: 30, output_tokens: 20, completed: true };
const script = `
for word; do
  case $before in
    --usage-file) echo '${JSON.stringify(usage)}' >"$word" ;;
    -z) printf %s "$CONTENT$word" >"$FILE" ;;
  esac
  before=$word
done
echo "$ANSWER"`;

export default {
  setUp(scene) {
    fakeCommand(scene, "hermes", script);
    return { env: { ANTHROPIC_API_KEY: "" } };
  },
  tokens: { input: 100, cachedInput: 30, output: 20 },
  handsOn: [
    "--provider openai-api",
    "OPENAI_BASE_URL=http://127.0.0.1:",
    '{"mcp_servers":{"conformance"',
    '"agent":{"disabled_toolsets":["terminal","code_execution"],"verify_on_stop":false}',
  ],
} satisfies ConformanceCase;
