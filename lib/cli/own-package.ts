import { readFileSync } from "node:fs";
import { dirname } from "node:path";

const file = require.resolve("horizon-iac/package.json");

export const PACKAGE_ROOT: string = dirname(file);

export const PACKAGE = JSON.parse(readFileSync(file, "utf8")) as {
  readonly name: string;
  readonly version: string;
  readonly files: readonly string[];
  readonly peerDependencies: Readonly<Record<string, string>>;
};
