/* What both a command's help and its action need, kept apart so that neither loads the other. */

export const CONTEXT_HARNESSES = ["claude-code", "codex"] as const;

export const TEAM_FORMATS = ["list", "markdown", "saill", "mermaid"] as const;

export const AUDIT_FILTERS = {
  since: "an age such as 24h, or a UTC time",
  until: "the same",
  event: "events, separated by commas",
  path: "only changes at or below this path",
  brain: "only what concerns this brain",
  run: "only the changes of this apply",
} as const;
