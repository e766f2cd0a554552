import { randomBytes, randomUUID } from "node:crypto";
import type { StandInRequest, StandInResponse, StandInRoute } from "./http/route.ts";
import { orNotFound } from "./http-error.ts";
import type { Post, Repository, Site } from "./model.ts";
import { markdown } from "./pages/markdown.ts";

/** Uploads a file, and gives the address to write in Markdown. As on GitHub, that address answers 404 to the App. */
export function attach(site: Site, content: Buffer, contentType: string): string {
  const name = randomUUID();
  site.attachments.set(name, { content, contentType, signature: randomBytes(24).toString("base64url") });
  return `${site.url}/user-attachments/assets/${name}`;
}

/** Uploads a file that is not an image. Its address is the same in `body_html`, and is not signed. */
export function attachFile({ site, private: isPrivate }: Repository, name: string, content: Buffer): string {
  const id = String(site.nextId());
  const signature = randomBytes(24).toString("base64url");
  site.attachments.set(id, { content, contentType: "application/octet-stream", signature, isPrivate });
  return `${site.url}/user-attachments/files/${id}/${encodeURIComponent(name)}`;
}

/** Adds `body_html`, where attachments have signed addresses, if the request's media type asks for it. */
export function withBodyHtml({ site, headers }: StandInRequest, { body }: Post, json: object): object {
  const mediaType = /\.(full|html)\b/.exec(headers.accept ?? "")?.[1];
  if (!mediaType) return json;
  const body_html = markdown.render(body).replace(/\/user-attachments\/assets\/([\w-]+)/g, (address, name: string) => {
    const attachment = site.attachments.get(name);
    return attachment ? `/private-user-images/1-${name}.png?jwt=${attachment.signature}` : address;
  });
  return { ...json, body_html, ...(mediaType === "html" && { body: undefined }) };
}

export const attachmentRoutes: StandInRoute[] = [
  { name: "attachment", pattern: "GET /private-user-images/1-{name}.png", handle: serveSigned },
  { name: "attachment", pattern: "GET /storage/files/{name}", handle: serveSigned },
  {
    name: "attachment",
    pattern: "GET /user-attachments/files/{id}/{name}",
    // As on GitHub, a public repository's file redirects to storage, and a private one's answers 404 to any token.
    handle({ site, param }) {
      const attachment = site.attachments.get(param("id"));
      const { signature } = orNotFound(attachment?.isPrivate ? undefined : attachment);
      const location = `${site.url}/storage/files/${param("id")}?jwt=${signature}`;
      return { status: 302, content: "", headers: { location } };
    },
  },
];

function serveSigned({ site, param, url }: StandInRequest): StandInResponse {
  const attachment = site.attachments.get(param("name"));
  const { content, contentType } = orNotFound(
    attachment?.signature === url.searchParams.get("jwt") ? attachment : undefined,
  );
  return { content, headers: { "content-type": contentType } };
}
