import type { StoredFile } from "./tool-schema";

export function contentOf({ text, base64 }: StoredFile): string | Buffer {
  return text ?? Buffer.from(base64 ?? "", "base64");
}
