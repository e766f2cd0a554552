import type { IncomingMessage } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";

const decoders = new Map<string, (() => Transform) | undefined>([
  ["gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
  // From Node 22.15.
  ["zstd", (zlib as { createZstdDecompress?: () => Transform }).createZstdDecompress],
]);

/** The body without its compression, or null when this Node cannot undo that. */
export function decompress(message: IncomingMessage): Readable | null {
  const encoding = message.headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (encoding === "identity") return message;
  const decoder = decoders.get(encoding);
  // An error reaches whoever reads the decoder.
  return decoder ? pipeline(message, decoder(), () => {}) : null;
}
