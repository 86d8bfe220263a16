import type { Values } from "../../../model/model";
import type { RuleOverride } from "../../../model/posture-schema";
import type { Ledger } from "./ledger";
import type { Owner, Permissions } from "./permissions";
import type { LayerFile } from "../../../workspace/base-layer";

export interface User extends Owner {
  readonly name: string;
  readonly comment: string;
  readonly home: string;
  readonly shell: string;
  /** In `/etc/passwd`, and not from a directory. */
  readonly local: boolean;
  readonly locked: boolean;
  /** The supplementary groups. Known only for the accounts that a declaration names. */
  readonly groups: readonly number[];
}

export interface Group {
  readonly name: string;
  readonly gid: number;
  readonly members: readonly string[];
  readonly local: boolean;
}

export interface Stat extends Owner {
  readonly type: "folder" | "file" | "link" | "other";
  readonly mode: number;
  readonly links: number;
}

export interface Inode extends Permissions, Pick<Stat, "type" | "links"> {
  /** Of a file's content or a link's target. */
  readonly digest?: string;
  /** Only where a line must be present in somebody's file. */
  readonly content?: Buffer;
}

/** What a host is like, as far as that decides what it should become. */
export interface Facts {
  readonly now: Date;
  /** Who started the run. */
  readonly operator: string;
  readonly ledger?: Ledger;
  /** Every local account, and those of a directory that the declaration or the ledger names. */
  readonly users: ReadonlyMap<string, User>;
  readonly groups: ReadonlyMap<string, Group>;
  readonly systemd: boolean;
  /** The TCP ports that something listens on. */
  readonly listening: () => ReadonlySet<number>;
  /** The host's own, or a new one if it has none yet. */
  readonly tokenSeed: string;
  /** Of the packages that the declaration or the ledger names, those that are installed. */
  readonly packages: ReadonlySet<string>;
  /** In our admin image, whose supervisor runs the monitor and the jobs: the base layer that the image holds. */
  readonly image?: { readonly files: readonly LayerFile[] };
  /** The root that the host's pointer file names. */
  readonly installedRoot?: string;
  readonly overrides: readonly RuleOverride[];
  /** By project path, the commit that its ref points at. */
  readonly commits: ReadonlyMap<string, string>;
  readonly fork?: { readonly commit: string; readonly stored: boolean; readonly files: readonly LayerFile[] };
  /** Whether root's crontab still runs the scripts of an adopted install. */
  readonly upstreamCron: boolean;
  /** Follows no link, in any component. */
  readonly stat: (path: string) => Stat | undefined;
  /** The text of a small file of the system's. */
  readonly read: (path: string) => string | undefined;
  readonly list: (path: string) => readonly string[];
}

/** Who asks for a run, and with what. */
export interface Request {
  readonly destroy: boolean;
  readonly values: Values;
  readonly stack?: string;
  readonly claim?: string;
  readonly answeredDrift?: string;
  readonly takeOver: boolean;
  /** The runtime's own source, of which the host keeps a copy. */
  readonly program: string;
}

/** An inode below a region's top that breaks its policy. */
export interface Deviation {
  /** As bytes, since a name need not be UTF-8. */
  readonly path: Buffer;
  readonly found: Inode;
  readonly wanted: Permissions;
}

export interface UnitState {
  readonly enabled: boolean;
  readonly active: boolean;
}

/** The state of all that a declaration manages. */
export interface Observed {
  readonly inodes: ReadonlyMap<string, Inode>;
  /** By region path, the first few deviations. */
  readonly deviations: ReadonlyMap<string, readonly Deviation[]>;
  readonly units: ReadonlyMap<string, UnitState>;
  /** The tasks' logs that are append-only. */
  readonly appendOnly?: ReadonlySet<string>;
  /** The digest of our table as nft lists it, if it is loaded. */
  readonly firewall?: string;
}
