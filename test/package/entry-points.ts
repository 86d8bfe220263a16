import { readFileSync } from "node:fs";
import { PROJECT } from "../support/shell";

export const MANIFEST = JSON.parse(readFileSync(`${PROJECT}/package.json`, "utf8"));

/** Each module that a user can import, with the built file of its types. */
export const ENTRY_POINTS = Object.entries<string>(MANIFEST.exports)
  .filter(([, file]) => file.endsWith(".js"))
  .map(([subpath, file]) => ({
    name: `horizon-iac${subpath.slice(1)}`,
    types: `${PROJECT}/${file.slice(2).replace(/js$/, "d.ts")}`,
  }));
