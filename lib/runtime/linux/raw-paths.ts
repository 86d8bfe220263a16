/** One character for each byte, since a name need not be UTF-8. */
export function rawOf(path: string | Buffer): string {
  return typeof path === "string" && !/[^ -~]/.test(path) ? path : Buffer.from(path).toString("latin1");
}

export function bytesOf(rawPath: string): Buffer {
  return Buffer.from(rawPath, "latin1");
}
