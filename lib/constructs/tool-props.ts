import type { HOOK_EVENTS } from "../model/tool-schema";

/** A file or folder beside the declaration, or the text of one file. Keep secrets out: it goes into plans and images. */
export type Content = { readonly source: string } | { readonly text: string };

export interface Reason {
  /** Why the brain has it. It goes into the brain's record. */
  readonly reason: string;
}

export interface BinaryProps extends Reason {
  readonly url: string;
  /** Of the download. */
  readonly sha256: string;
  /** The program's path, where the download is a tar or zip archive. */
  readonly member?: string;
}

export type McpServerProps = Reason &
  (
    | { readonly command: readonly string[]; readonly env?: Readonly<Record<string, string>> }
    | { readonly url: string; /** One of the brain's `secrets`. */ readonly bearerTokenVariable?: string }
  );

/** Rules of Claude Code, such as `Bash(git push:*)`. */
export interface PermissionsProps extends Reason {
  /** @default a job may use the ordinary tools and the brain's MCP servers */
  readonly allow?: readonly string[];
  readonly ask?: readonly string[];
  readonly deny?: readonly string[];
}

export interface HookProps extends Reason {
  readonly event: (typeof HOOK_EVENTS)[number];
  readonly matcher?: string;
  readonly command: readonly string[];
}

type Named<Props> = Readonly<Record<string, Props>>;

/** What is brought to a brain. Removing a line revokes it. */
export interface ToolProps {
  /** Each is a folder with a SKILL.md, or that file alone. */
  readonly skills?: Named<Content & Reason>;
  /** Commands on the brain's PATH. */
  readonly scripts?: Named<Content & Reason>;
  /** Read-only files, which the brain is told of and reads on demand. */
  readonly knowledge?: Named<Content & Reason>;
  /** Packages of the OS. They serve the whole host or image. */
  readonly packages?: Named<Reason>;
  /** Downloaded commands on the brain's PATH. */
  readonly binaries?: Named<BinaryProps>;
  readonly mcpServers?: Named<McpServerProps>;
  readonly permissions?: PermissionsProps;
  readonly hooks?: Named<HookProps>;
  readonly statusLine?: Reason & { readonly command: readonly string[] };
  /** The first content of `memory/` in the workspace, which is then the brain's own. */
  readonly memory?: Content;
}
