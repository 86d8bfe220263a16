import type { Route } from "./brain-job";
import type { Domain, TargetClass } from "./policy";

type ById<Props> = Readonly<Record<string, Props>>;

export interface NodeProps {
  /** What it is, in your own words. */
  readonly description?: string;
  /**
   * Where its effects land. A policy's `verdict` can select by it.
   * @default external for a service, comm for a channel, and otherwise local
   */
  readonly domain?: Domain;
  /**
   * What is at stake. A tool of any class but `normal` must be under a policy's `verdict`.
   * @default "normal"
   */
  readonly targetClass?: TargetClass;
  /** Edges to other nodes: `to` is a node's id, and `rel` names the relation. */
  readonly links?: readonly { readonly to: string; readonly rel: string }[];
}

/** What the system is. It names no path, host, harness or brain. */
export interface GraphProps extends Partial<
  Record<"services" | "stores" | "channels" | "jobs" | "threads", ById<NodeProps>>
> {
  /** What a brain can call. `service` is the id of the service that it belongs to. */
  readonly tools?: ById<NodeProps & { readonly service?: string }>;
}

/** Where each node of the graph is. Threads need no binding. */
export interface GraphBindingProps {
  /** Any of `hosts` as in `egress`, `api` as an `ApiGrant`'s id, and `mcpServer`. */
  readonly services?: ById<{ readonly hosts?: readonly string[]; readonly api?: string; readonly mcpServer?: string }>;
  /** `path` is written as a grant takes it. */
  readonly stores?: ById<{ readonly path: string }>;
  /** How the harness tells each tool from the others. */
  readonly tools?: ById<
    | {
        /** How its command line starts. */
        readonly command: readonly string[];
      }
    | { readonly mcpServer: string; readonly tool?: string }
    | {
        /** In the harness's own form. */
        readonly rules: readonly string[];
      }
  >;
  /** As in a job's `notify`. */
  readonly channels?: ById<Exclude<Route, "silent">>;
  /** The `Brain` and the `BrainJob`, by id. */
  readonly jobs?: ById<{ readonly brain: string; readonly job: string }>;
}

/** All of the graph that a brain may use. */
export interface PersonaProps {
  /** The stores that its grants may reach. */
  readonly stores?: readonly string[];
  /** The services that its egress, API grants and MCP servers may reach. */
  readonly services?: readonly string[];
  /** The channels that its jobs may notify. */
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
  /** One line. */
  readonly title: string;
  /** It goes into the task's `task.md`. */
  readonly description?: string;
  /**
   * The human who may close it.
   * @default any enrolled human
   */
  readonly owner?: string;
}

export interface LoadLineProps {
  /**
   * When false, brains get neither the line nor the rule to quote it.
   * @default true
   */
  readonly enabled?: boolean;
  /**
   * Your own version of the declaration, in one word.
   * @default "0"
   */
  readonly version?: string;
  /**
   * The commit that the line names.
   * @default the last commit that touched the declaration's folder
   */
  readonly commit?: string;
}
