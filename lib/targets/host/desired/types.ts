import type { Fault } from "../../../model/faults";
import type { BrainModel, Model, ProjectModel } from "../../../model/model";
import type { BrainNetwork } from "../../../network/brain-network";
import type { Layout } from "../../../posture/layout";
import type { Probe } from "../state/probe";
import type { Facts, Request, User } from "../state/facts";
import type { BrainRecord, RegionRecord } from "../state/ledger";
import type { Owner, Permissions, Who } from "../state/permissions";
import type { Policy } from "../state/policy";

/** What every step from a model to a host's desired state reads. */
export interface Context {
  readonly model: Model;
  readonly layout: Layout;
  readonly facts: Facts;
  readonly request: Request;
  /** The install's label, for messages. */
  readonly about: string;
  /** Steps add to these, so that all of a host's faults show at once. */
  readonly faults: Fault[];
  readonly notices: string[];
}

export interface InstallGroup {
  readonly name: string;
  readonly gid: number;
  /** From a directory, and so never changed. */
  readonly directory: boolean;
}

export interface HostBrain extends Owner {
  readonly name: string;
  readonly about: string;
  readonly model: BrainModel;
  /** As the ledger holds it during the run. */
  readonly record: BrainRecord;
  /** The account as it is now, perhaps under a former name. */
  readonly account?: User;
  readonly workspace: string;
  /** Where the workspace is now, when that is the archive or a former name. */
  readonly movesFrom?: string;
}

export interface Identities {
  readonly brains: readonly HostBrain[];
  readonly retiring: readonly BrainRecord[];
  readonly humans: readonly User[];
  readonly groups: { readonly brains: InstallGroup; readonly humans: InstallGroup };
}

interface NodeBase {
  readonly path: string;
  /** The construct behind it. */
  readonly about: string;
  /** Its name in the ledger, if it goes when it leaves the declaration. */
  readonly key?: string;
}

export interface FolderNode extends NodeBase {
  readonly type: "folder";
  readonly permissions: Permissions;
  /** Somebody else's: the permissions only apply when we make it. */
  readonly loose?: boolean;
}

export interface FileNode extends NodeBase {
  readonly type: "file";
  readonly content: Buffer;
  readonly permissions: Permissions;
  /**
   * What an edit on the host leads to.
   * - `restore`: the file is written again, and the edited one kept beside it.
   * - `discard`: it is written again.
   * - `refuse`: the apply stops.
   * - `keep`: nothing; it is only a seed.
   * - `prepend`: as `keep`, but our content must stay in it.
   */
  readonly edits: "restore" | "discard" | "refuse" | "keep" | "prepend";
}

export interface LinkNode extends NodeBase {
  readonly type: "link";
  readonly target: string;
}

/** A path that we create. */
export type Node = FolderNode | FileNode | LinkNode;

/** Files that others create, and whose access we govern. A walk stops at any other node or region. */
export interface Region {
  readonly path: string;
  readonly about: string;
  readonly top?: Policy;
  readonly children?: Policy;
  readonly deep?: Policy;
}

export interface Checkout {
  readonly project: ProjectModel & { readonly git: string };
  readonly owner: Owner;
}

export interface Unit {
  readonly name: string;
  readonly about: string;
  /** For a unit that is kept enabled and running: it restarts when this changes. Others are only started by a timer or a person. */
  readonly digest?: string;
  /** It takes a change without a restart. */
  readonly reloads?: boolean;
}

/** `restartsOn` marks a unit that is kept running, and lists all that it reads only when it starts. */
export type AddUnit = (about: string, name: string, text: string, restartsOn?: unknown[], reloads?: boolean) => void;

/** An access of one brain that a construct promises, beyond what the permissions of our paths imply. */
export interface Claim extends Probe {
  readonly brain: string;
  readonly about: string;
  readonly path: string;
}

export interface NetworkedBrain extends BrainNetwork {
  readonly uid: number;
  readonly environment: Readonly<Record<string, string>>;
  /** The units that serve it. */
  readonly units: readonly string[];
}

export interface HostNetwork {
  /** By name, those with an egress limit or an API grant. */
  readonly brains: ReadonlyMap<string, NetworkedBrain>;
  /** By `BRAIN` for a proxy's, and `BRAIN/GRANT` for a gateway's. */
  readonly ports: Readonly<Record<string, number>>;
  readonly accounts: readonly AccountSettings[];
  /** Absent where no brain needs one. */
  readonly firewall?: string;
  /** What the gateway answers a probe with, once it runs this declaration's configuration. */
  readonly gatewayVersion: string;
}

export interface DesiredHost extends Identities {
  readonly context: Context;
  /** Parents come before their children. */
  readonly nodes: ReadonlyMap<string, Node>;
  readonly regions: ReadonlyMap<string, Region>;
  readonly regionRecords: Readonly<Record<string, RegionRecord>>;
  readonly checkouts: readonly Checkout[];
  /** All but root that can write at or below `path` under this declaration. */
  readonly writersOf: (path: string) => Who[];
  readonly units: readonly Unit[];
  readonly network: HostNetwork;
  readonly claims: readonly Claim[];
  /** The rule or grant that decides what one of `principals` may do at `path`. */
  readonly explain: (path: string, principals: readonly Who[]) => string | undefined;
  /** Such as `u:code_review`. */
  readonly nameOf: (who: Who) => string;
}

export interface AccountSettings extends Owner {
  readonly name: string;
  readonly comment: string;
  readonly home: string;
  readonly shell: string;
}
