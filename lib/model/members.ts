export const HARNESS_NAMES = ["claude-code", "codex", "ollama", "openhands"] as const;
export type HarnessName = (typeof HARNESS_NAMES)[number];

/** A member of a model group. */
export interface Member {
  readonly harness: HarnessName;
  readonly model: string;
}

const RUNTIMES = new Map<string, HarnessName>([
  ...HARNESS_NAMES.map((name) => [name, name] as const),
  ["claude", "claude-code"],
  ["anthropic", "claude-code"],
  ["openai", "codex"],
]);

/** `runtime:model`, or a model whose name tells its harness. */
export function memberOf(text: string): Member | undefined {
  const [, runtime = "", model = ""] = /^([\w-]+):\s*(\w\S*)$/.exec(text) ?? [];
  const harness = RUNTIMES.get(runtime.toLowerCase());
  if (harness) return { harness, model };
  if (/^(haiku|sonnet|opus|fable|claude-\S+)$/i.test(text))
    return { harness: "claude-code", model: text.toLowerCase() };
  return /^gpt-[^\s:]+$/i.test(text) ? { harness: "codex", model: text.toLowerCase() } : undefined;
}
