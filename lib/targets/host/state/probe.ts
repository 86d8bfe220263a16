/** `enter` is for folders and `replace` for files; `own` is the power to change the permissions. */
export type Access = "read" | "write" | "append" | "enter" | "replace" | "own";

export interface Probe {
  readonly path: string | Buffer;
  readonly folder: boolean;
  readonly access: Access;
  readonly allowed: boolean;
}
