import { closeSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

export interface AtomicWriteOptions {
  /** Before the umask. @default 0o666 */
  readonly mode?: number;
  /** Syncs the file and its folder, so that the write outlasts a power cut. */
  readonly durable?: boolean;
  /** Added to the path to name the temporary file. Writers that may overlap each need their own. @default ".new" */
  readonly suffix?: string;
}

/**
 * Replaces a file so that readers see all of the old content or all of the new. A function is given the open file to
 * fill. The temporary name is predictable, so only use this in a folder that no less trusted account can write.
 */
export function writeAtomically(
  path: string,
  content: string | Buffer | ((file: number) => void),
  { mode, durable, suffix = ".new" }: AtomicWriteOptions = {},
): void {
  const useFile = (file: number, work?: (file: number) => void): void => {
    try {
      work?.(file);
      if (durable) fsyncSync(file);
    } finally {
      closeSync(file);
    }
  };
  const temporary = path + suffix;
  const file = openSync(temporary, "w", mode);
  try {
    useFile(file, typeof content === "function" ? content : () => writeFileSync(file, content));
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
  if (durable) useFile(openSync(dirname(path), "r"));
}
