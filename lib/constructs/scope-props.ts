/** Markdown, or a file beside the declaration. In a file, a line that is only `@path` brings in that file. */
export type Prose = string | { readonly file: string };

export interface ModelsProps {
  /**
   * By name, the members in order of preference, such as `claude:sonnet`, `codex:MODEL` or `ollama:llama3:8b`.
   * They go before those of a wider scope.
   * @default lowcost, midcost, highcap, investigate, debug and fast, for Claude Code
   */
  readonly groups?: Readonly<Record<string, readonly string[]>>;
  /** By class of tasks, in a few words, the group to delegate it to. */
  readonly routes?: Readonly<Record<string, string>>;
}

/** What an install, a project and a brain can each tell a model. A project's apply to the brains that are granted it. */
export interface ScopeProps {
  /** Loaded in every run. */
  readonly instructions?: Prose;
  /** Model groups, and which tasks go to which. */
  readonly models?: ModelsProps;
}
