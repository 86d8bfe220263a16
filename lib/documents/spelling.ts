/** The same for `hostKey`, `host_key` and `Host Key`. */
export function folded(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

export function booleanOf(word: string): boolean | undefined {
  if (/^(true|yes|on|y|1)$/i.test(word)) return true;
  return /^(false|no|off|n|0)$/i.test(word) ? false : undefined;
}
