import { createInterface } from "node:readline";
import { type NetworkRecord, recordOf } from "../../network/records";
import { EXIT } from "../../targets/host/report";
import { Chain } from "./chain";

/** One sync serves all the records of this long. */
const BATCH_MS = 100;

/** Chains the proxies' lines, from standard input, into the network stream. */
export function logNetwork(root: string): number {
  process.title = "horizon_aios_network_log";
  const chain = new Chain(root, "network");
  const pending: NetworkRecord[] = [];
  const flush = (): void => chain.append(pending.splice(0));
  createInterface({ input: process.stdin }).on("line", (line) => {
    const record = recordOf(line);
    if (record && pending.push(record) === 1) setTimeout(flush, BATCH_MS);
  });
  process.once("SIGTERM", () => (flush(), process.exit(EXIT.clean)));
  return EXIT.clean;
}
