/** What a kit holds: root's files for one brain, outside its home. Brains know the folder as `$HORIZON_KIT`. */
export const KIT = {
  instructions: "instructions.md",
  teams: "agent_teams.md",
  models: "model_prefs.md",
  /** First on the brain's PATH. */
  bin: "bin",
  skills: "skills",
  knowledge: "knowledge",
  mcp: "mcp.json",
  /** A script that starts each MCP server. */
  servers: "mcp",
  /** Only in a brain's own container, which seeds itself. */
  memory: "memory",
} as const;
