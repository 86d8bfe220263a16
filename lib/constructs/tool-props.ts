import type { HOOK_EVENTS } from "../model/tool-schema";

/** A file or folder beside the declaration, or the text of one file. Keep secrets out: it goes into plans and images. */
export type Content = { readonly source: string } | { readonly text: string };

export interface Reason {
  /** Why the brain has it. It goes into the brain's record. */
  readonly reason: string;
}

export interface BinaryProps extends Reason {
  /** Where to download it from. */
  readonly url: string;
  /** Of the download. */
  readonly sha256: string;
  /** The program's path, where the download is a tar or zip archive. */
  readonly member?: string;
}

/** A server that the harness starts as the brain, or one that it reaches over HTTP. */
export type McpServerProps = Reason &
  (
    | { readonly command: readonly string[]; readonly env?: Readonly<Record<string, string>> }
    | {
        readonly url: string;
        /** One of the brain's `secrets`. */
        readonly bearerTokenVariable?: string;
      }
  );

/** Rules of Claude Code, such as `Bash(git push:*)`. */
export interface PermissionsProps extends Reason {
  /**
   * What runs without a question.
   * @default a job may use the ordinary tools and the brain's MCP servers
   */
  readonly allow?: readonly string[];
  /** What needs a human's consent. In a job it is refused. */
  readonly ask?: readonly string[];
  /** What is always refused. */
  readonly deny?: readonly string[];
}

export interface HookProps extends Reason {
  /** The event of Claude Code that runs it. */
  readonly event: (typeof HOOK_EVENTS)[number];
  /** Narrows the event, such as to a tool's name. */
  readonly matcher?: string;
  /** A program and its arguments. */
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
  /** MCP servers, each a command or a URL. */
  readonly mcpServers?: Named<McpServerProps>;
  /** Claude Code's permission rules. */
  readonly permissions?: PermissionsProps;
  /** Claude Code's hooks. */
  readonly hooks?: Named<HookProps>;
  /** The command that gives Claude Code's status line. */
  readonly statusLine?: Reason & { readonly command: readonly string[] };
  /** The first content of `memory/` in the workspace, which is then the brain's own. */
  readonly memory?: Content;
}
