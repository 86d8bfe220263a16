import type { Route } from "./brain-job";
import type { Domain, TargetClass } from "./policy";

type ById<Props> = Readonly<Record<string, Props>>;

export interface NodeProps {
  readonly description?: string;
  /** @default external for a service, comm for a channel, and otherwise local */
  readonly domain?: Domain;
  /** @default "normal" */
  readonly targetClass?: TargetClass;
  readonly links?: readonly { readonly to: string; readonly rel: string }[];
}

/** What the system is. It names no path, host, harness or brain. */
export interface GraphProps extends Partial<
  Record<"services" | "stores" | "channels" | "jobs" | "threads", ById<NodeProps>>
> {
  readonly tools?: ById<NodeProps & { readonly service?: string }>;
}

/** Where each node of the graph is. Threads need no binding. */
export interface GraphBindingProps {
  readonly services?: ById<{ readonly hosts?: readonly string[]; readonly api?: string; readonly mcpServer?: string }>;
  readonly stores?: ById<{ readonly path: string }>;
  readonly tools?: ById<
    | { /** How its command line starts. */ readonly command: readonly string[] }
    | { readonly mcpServer: string; readonly tool?: string }
    | { /** In the harness's own form. */ readonly rules: readonly string[] }
  >;
  readonly channels?: ById<Exclude<Route, "silent">>;
  readonly jobs?: ById<{ readonly brain: string; readonly job: string }>;
}

/** All of the graph that a brain may use. */
export interface PersonaProps {
  readonly stores?: readonly string[];
  readonly services?: readonly string[];
  readonly channels?: readonly string[];
  /**
   * Models, and groups as `#lowcost`.
   * @default any
   */
  readonly models?: readonly string[];
  /** Such as `thread:NAME`, `entity:NODE` and `rel:serves`. */
  readonly memoryTags?: readonly string[];
}

/** A brain can add to its log. Only a human can close it. */
export interface TaskProps {
  readonly title: string;
  readonly description?: string;
  /** @default any enrolled human */
  readonly owner?: string;
}

export interface LoadLineProps {
  /** @default true */
  readonly enabled?: boolean;
  /** @default "0" */
  readonly version?: string;
  /** @default the last commit that touched the declaration's folder */
  readonly commit?: string;
}
