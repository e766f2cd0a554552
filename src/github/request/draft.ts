import type { Request } from "../../orchestrator/core/model/request.ts";
import { sha256 } from "../../util/digest.ts";
import { clip } from "../../util/text.ts";
import { fetchImage, type MarkdownSource, maxImages } from "./images.ts";
import { readVisible, type Visible, withoutInvisible } from "./visible.ts";

/** A request, and the content of its images. */
export interface FrozenRequest {
  request: Request;
  images: Buffer[];
}

const maxContextBytes = 200_000;

/** Builds a request. People's Markdown enters only through `read`, which keeps what they could see. */
export class Draft {
  private readonly context: Request["context"] = [];
  private readonly omissions = new Set<string>();
  private readonly imageSources = new Map<string, MarkdownSource>();

  /** `inherited` is the frozen request that this one follows up. */
  constructor(
    private readonly cloneUrl: string,
    private readonly inherited?: FrozenRequest,
  ) {}

  read(markdown: string, source: MarkdownSource): Visible {
    const visible = readVisible(markdown, (url) => {
      if (!this.imageSources.has(url)) this.imageSources.set(url, source);
      return this.imageName(url);
    });
    if (visible.hidden.length > 0) this.omit(`Left out of ${source.name}, as hidden: ${visible.hidden.join(", ")}.`);
    return visible;
  }

  /** A title is not Markdown. */
  readTitle(title: string): string {
    const visible = withoutInvisible(title);
    if (visible !== title) this.omit("Left out of the title, as hidden: invisible characters.");
    return visible;
  }

  add(label: string, text: string): void {
    if (text.trim() !== "") this.context.push({ label, text });
  }

  omit(sentence: string): void {
    this.omissions.add(sentence);
  }

  async freeze(text: Pick<Request, "title" | "body" | "instructions">): Promise<FrozenRequest> {
    const files = [...(this.inherited?.request.images ?? [])];
    const images = [...(this.inherited?.images ?? [])];
    for (const [index, [url, source]] of [...this.imageSources].entries()) {
      if (index === maxImages) {
        this.omit(`Only the first ${maxImages} of ${this.imageSources.size} images were read.`);
        break;
      }
      const name = this.imageName(url);
      const image = await fetchImage(url, source, this.cloneUrl);
      if ("unread" in image) this.omit(`Not read: ${name} of ${source.name}, which ${image.unread}.`);
      else {
        files.push({ name: `${name}.${image.extension}`, digest: sha256(image.content) });
        images.push(image.content);
      }
    }
    const context = this.clipContext();
    return { request: { ...text, context, images: files, omissions: [...this.omissions] }, images };
  }

  private imageName(url: string): string {
    const earlier = (this.inherited?.request.images ?? []).map(({ name }) => Number(/\d+/.exec(name)));
    return `image-${Math.max(0, ...earlier) + [...this.imageSources.keys()].indexOf(url) + 1}`;
  }

  /** Past the limit, each entry gets an equal share. */
  private clipContext(): Request["context"] {
    const bytes = this.context.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
    if (bytes <= maxContextBytes) return this.context;
    this.omit("The longest comments and logs were cut, to keep them within 200 KB in all.");
    const share = Math.floor(maxContextBytes / this.context.length);
    return this.context.map(({ label, text }) => ({ label, text: clip(text, share) }));
  }
}
