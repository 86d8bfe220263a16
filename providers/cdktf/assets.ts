import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix } from "node:path";
import type { Construct } from "constructs";
import type { Blocks } from "./blocks";

interface Shelf {
  readonly folder: string;
  readonly path: string;
}

const shelves = new WeakMap<Construct, Shelf>();
let staging: string | undefined;

function shelfOf({ engine, scope }: Blocks): Shelf {
  const stack = engine.TerraformStack.of(scope);
  const known = shelves.get(stack);
  if (known) return known;
  if (staging === undefined) {
    const made = (staging = mkdtempSync(join(tmpdir(), "horizon-iac-")));
    process.once("exit", () => rmSync(made, { recursive: true, force: true }));
  }
  const folder = mkdtempSync(join(staging, "stack-"));
  // The folder is copied at synth, and its files' own names say when they change.
  const { path } = new engine.TerraformAsset(stack, "horizon-iac", { path: folder, assetHash: "files" });
  shelves.set(stack, { folder, path });
  return { folder, path };
}

/** Puts a file into the synthesized stack, which then needs no `node_modules`. Returns its path from there. */
export function addAsset(blocks: Blocks, name: string, content: string): string {
  const { folder, path } = shelfOf(blocks);
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
  return posix.join(path, name);
}
