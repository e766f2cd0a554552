import type { ModelFormat } from "../adapters/providers.ts";

// No segment can be `.` or `..` or hold an escape, so a path that matches cannot lead anywhere else.
const name = "\\w[\\w.@-]*";
const modelList = `GET /models(?:/${name})?`;

const routes: Record<ModelFormat, { spending: string; free: string }> = {
  anthropic: { spending: "POST /messages", free: `POST /messages/count_tokens|${modelList}` },
  openai: {
    spending: "POST /(?:chat/completions|completions|responses|responses/compact|embeddings)",
    free: `POST /responses/input_tokens|${modelList}`,
  },
  gemini: {
    spending: `POST /models/(?<model>${name}):(?:generateContent|streamGenerateContent)`,
    free: `POST /models/${name}:(?:countTokens|embedContent|batchEmbedContents)|${modelList}`,
  },
};

/** Null for all but model calls: a key often opens its account's files, batches and billing too. */
export function routeOf(format: ModelFormat, method: string, path: string): { spends: boolean; model?: string } | null {
  const request = `${method} ${path.replace(/^\/v\d+(?:alpha|beta)?(?=\/)/, "")}`;
  const spending = new RegExp(`^(?:${routes[format].spending})$`).exec(request);
  if (spending) return { spends: true, model: spending.groups?.model };
  return new RegExp(`^(?:${routes[format].free})$`).test(request) ? { spends: false } : null;
}
