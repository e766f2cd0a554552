import type { Request } from "../../orchestrator/core/model/request.ts";
import { sha256 } from "../../util/digest.ts";
import { clip } from "../../util/text.ts";
import { withoutInvisible } from "./characters.ts";
import { fetchImage, maxImages } from "./images.ts";
import { readVisible, type Visible } from "./visible.ts";

/** A request, and the content of its images. */
export interface Frozen {
  request: Request;
  images: Buffer[];
}

/** Where some Markdown comes from. */
export interface Source {
  /** Such as "the issue". */
  name: string;
  /** GitHub's own rendering, which alone holds addresses of attachments that an App may read. */
  html(): Promise<string | undefined>;
}

const maxContextBytes = 200_000;

/** Gathers a request. People's Markdown enters only through `read`, which keeps what they could see. */
export class Draft {
  private readonly context: Request["context"] = [];
  private readonly omissions = new Set<string>();
  private readonly pictures = new Map<string, Source>();

  /** `inherited` is the frozen request that this one follows up. */
  constructor(
    private readonly cloneUrl: string,
    private readonly inherited?: Frozen,
  ) {}

  read(markdown: string, source: Source): Visible {
    const visible = readVisible(markdown, (address) => {
      if (!this.pictures.has(address)) this.pictures.set(address, source);
      return this.imageName(address);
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

  async freeze(text: Pick<Request, "title" | "body" | "instructions">): Promise<Frozen> {
    const files = [...(this.inherited?.request.images ?? [])];
    const images = [...(this.inherited?.images ?? [])];
    for (const [index, [address, source]] of [...this.pictures].entries()) {
      if (index === maxImages) {
        this.omit(`Only the first ${maxImages} of ${this.pictures.size} images were read.`);
        break;
      }
      const name = this.imageName(address);
      const image = await fetchImage(address, source, this.cloneUrl);
      if ("unread" in image) this.omit(`Not read: ${name} of ${source.name}, which ${image.unread}.`);
      else {
        files.push({ name: `${name}.${image.extension}`, digest: sha256(image.content) });
        images.push(image.content);
      }
    }
    const context = this.fittedContext();
    return { request: { ...text, context, images: files, omissions: [...this.omissions] }, images };
  }

  private imageName(address: string): string {
    const earlier = (this.inherited?.request.images ?? []).map(({ name }) => Number(/\d+/.exec(name)));
    return `image-${Math.max(0, ...earlier) + [...this.pictures.keys()].indexOf(address) + 1}`;
  }

  /** Past the limit, each part gets an equal share. */
  private fittedContext(): Request["context"] {
    const bytes = this.context.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
    if (bytes <= maxContextBytes) return this.context;
    this.omit("The longest comments and logs were cut, to keep them within 200 KB in all.");
    const share = Math.floor(maxContextBytes / this.context.length);
    return this.context.map(({ label, text }) => ({ label, text: clip(text, share) }));
  }
}
