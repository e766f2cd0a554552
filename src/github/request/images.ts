import { type DefaultTreeAdapterTypes, parseFragment } from "parse5";

/** Where some Markdown comes from. */
export interface MarkdownSource {
  /** Such as "the issue". */
  name: string;
  /** GitHub's own rendering. Only it has URLs of attachments that an App can read. */
  html(): Promise<string | undefined>;
}

export const maxImages = 10;
const maxBytes = 10 * 1024 * 1024;
const timeoutMs = 20_000;

/** `unread` completes the sentence "… the image, which …". */
type Image = { content: Buffer; extension: string } | { unread: string };

/** Fetches an image that was uploaded to GitHub. No other host is contacted, no token is sent and no redirect is followed. */
export async function fetchImage(address: string, source: MarkdownSource, cloneUrl: string): Promise<Image> {
  const url = await findReadableUrl(address, source, new URL(cloneUrl));
  if (!url) return { unread: "was not uploaded to GitHub" };
  try {
    const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(timeoutMs) });
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > maxBytes) return { unread: "is larger than 10 MB" };
      chunks.push(chunk);
    }
    if (!response.ok) return { unread: `could not be fetched (${response.status})` };
    const content = Buffer.concat(chunks);
    const extension = detectExtension(content);
    return extension ? { content, extension } : { unread: "is not a PNG, JPEG, GIF or WebP file" };
  } catch {
    return { unread: "could not be fetched" };
  }
}

/** The rendering is of the current text, so it is used only to resolve an upload that the frozen text names. */
async function findReadableUrl(address: string, source: MarkdownSource, site: URL): Promise<string | undefined> {
  const upload = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/.exec(address)?.[0];
  if (!upload) return undefined;
  const rendered = findImageUrls(parseFragment((await source.html()) ?? "").childNodes);
  return rendered.find((src) => URL.canParse(src) && isUpload(new URL(src), site) && src.includes(upload));
}

function isUpload({ origin, pathname }: URL, site: URL): boolean {
  if (site.hostname === "github.com")
    return /^https:\/\/(?:private-)?user-images\.githubusercontent\.com$/.test(origin);
  const isStorage = origin === site.origin && /^\/(?:storage\/user|private-user-images)\//.test(pathname);
  return isStorage || origin === `https://media.${site.host}`;
}

function findImageUrls(nodes: DefaultTreeAdapterTypes.ChildNode[]): string[] {
  const found: string[] = [];
  for (const queue = [...nodes]; queue.length > 0; ) {
    const node = queue.pop();
    if (!node || !("tagName" in node)) continue;
    if (node.tagName === "img") found.push(node.attrs.find(({ name }) => name === "src")?.value ?? "");
    queue.push(...node.childNodes);
  }
  return found;
}

/** Goes by the content, since the uploader chooses the name and the content type. */
function detectExtension(content: Buffer): string | null {
  const start = content.toString("latin1", 0, 12);
  if (start.startsWith("\x89PNG\r\n\x1a\n")) return "png";
  if (start.startsWith("\xff\xd8\xff")) return "jpg";
  if (/^GIF8[79]a/.test(start)) return "gif";
  return start.startsWith("RIFF") && start.endsWith("WEBP") ? "webp" : null;
}
