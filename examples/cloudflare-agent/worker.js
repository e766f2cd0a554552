// A Worker for the `cloudflare_agents` adapter, on Workers AI. docs/drivers.md has the contract and how to deploy it.
const instructions = `You are a coding agent. You are given JSON with a prompt, a repository's paths and some of its files.
Reply with one JSON object: {"answer": string, "read": [path], "edits": [{"path": path, "content": string or null}]}.
To see more files first, list them in "read". An edit holds a file's whole new content, and null deletes the file.
In the phase "plan", make no edits and put the plan in "answer", as a string.`;

export default {
  async fetch(request, env) {
    if (!(await isAuthorized(request, env.AGENT_TOKEN))) return new Response("Wrong token.", { status: 401 });
    if (request.method !== "POST" || !new URL(request.url).pathname.startsWith("/agents/")) {
      return new Response("Not found.", { status: 404 });
    }
    const { version, model, ...question } = await request.json().catch(() => ({}));
    if (version !== 1) return new Response("This Worker knows version 1 of the contract.", { status: 400 });

    const { response, usage } = await env.AI.run(model ?? env.MODEL, {
      messages: [
        { role: "system", content: instructions },
        { role: "user", content: JSON.stringify(question) },
      ],
      response_format: { type: "json_object" },
      max_tokens: 8000,
    });
    try {
      const { answer = "", read, edits } = typeof response === "string" ? JSON.parse(response) : response;
      const tokens = usage && { input: usage.prompt_tokens, output: usage.completion_tokens };
      return Response.json({
        answer: typeof answer === "string" ? answer : JSON.stringify(answer),
        read,
        edits,
        tokens,
      });
    } catch {
      return new Response("The model did not reply in JSON.", { status: 422 });
    }
  },
};

/** With no token set, nobody gets in. */
async function isAuthorized(request, token) {
  if (!token) return false;
  return (await digest(request.headers.get("authorization") ?? "")) === (await digest(`Bearer ${token}`));
}

/** Comparing digests takes a time that says nothing about the token. */
async function digest(text) {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))).join();
}
