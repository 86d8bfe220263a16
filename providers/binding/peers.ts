import { refuse } from "../../lib/model/faults";

/** Loads an optional peer only when a construct needs it. */
export function requirePeer<Module>(construct: string, name: string): Module {
  try {
    require.resolve(name);
  } catch {
    refuse({ construct, field: "engine", problem: `needs the package ${name}`, fix: `run \`npm install ${name}\`` });
  }
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require(name) as Module;
}
