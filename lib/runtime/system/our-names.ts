import { randomBytes } from "node:crypto";

/** For a file on its way in. Random, so that nobody who can write the folder can take the name first. */
export function stagedName(): string {
  return `.horizon_aios_staged-${randomBytes(8).toString("hex")}`;
}

export function isStaged(path: string): boolean {
  return /\/\.horizon_aios_staged-\w+(\/|$)/.test(path);
}

/** For what was in our way. It has no ending that any program would load. */
export function keptName(path: string): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, "");
  return `${path}.horizon_aios_kept-${time}-${randomBytes(3).toString("hex")}`;
}

export function beforeItWasKept(path: string): string {
  return path.replace(/\.horizon_aios_kept-[\w-]+/, "");
}
