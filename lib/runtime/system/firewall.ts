import { readFileSync } from "node:fs";
import { digestOf } from "../../model/digest";
import type { Fault } from "../../model/faults";
import { NETWORK } from "../../targets/host/host-paths";
import type { Plan } from "../../targets/host/plan/plan";
import { DROP_TABLE } from "../../targets/host/render/firewall";
import type { Ledger } from "../../targets/host/state/ledger";
import { unlessMissing } from "./descriptors";
import { attempt, run } from "./programs";

const TABLE = NETWORK.table.split(" ");
/** nft takes only a file or a pipe, and Node hands a program a socket. */
const fromInput = (...flags: string[]): string[] => ["sh", "-c", 'cat | nft "$@" -f -', "sh", ...flags];

/** Terse, it leaves out what the rules have noted. */
export function loadedFirewall(): string | undefined {
  const { status, stdout } = attempt(["nft", "--terse", "--stateless", "--numeric", "list", "table", ...TABLE]);
  return status === 0 ? digestOf(stdout) : undefined;
}

export function loadFirewall(rules?: string): Ledger["firewall"] {
  run(fromInput(), { input: rules ?? DROP_TABLE });
  return rules === undefined ? undefined : { rules: digestOf(rules), listing: loadedFirewall() ?? "" };
}

/** Has the kernel try the rules, and keep none. */
export function checkFirewall(construct: string, { actions }: Plan): Fault[] {
  return actions.flatMap(({ step }) => {
    if (step.do !== "load-firewall") return [];
    const { status, stderr } = attempt(fromInput("--check"), { input: step.rules ?? DROP_TABLE });
    const problem = `egress and API grants need nftables, which does not work on this host (${stderr.split("\n")[0]})`;
    return status === 0
      ? []
      : [
          {
            construct,
            field: "host",
            problem,
            fix: "use a kernel with nf_tables, and let root administer its network",
          },
        ];
  });
}

/** What the rules have refused since they were loaded, for at most a week. */
export function refusedDirectly(): { uid: number; destination: string }[] {
  return [4, 6].flatMap((family) => {
    const listing = attempt(["nft", "--numeric", "list", "set", ...TABLE, `denied${family}`]).stdout.toString();
    return [...listing.matchAll(/(\d+) \. (\S+) \. (\d+) /g)].map(([, uid, address, port]) => ({
      uid: Number(uid),
      destination: family === 4 ? `${address}:${port}` : `[${address}]:${port}`,
    }));
  });
}

export function listeningPorts(): Set<number> {
  const tables = ["tcp", "tcp6"].map((name) => unlessMissing(() => readFileSync(`/proc/net/${name}`, "utf8")) ?? "");
  return new Set(
    [...tables.join("").matchAll(/:([\dA-F]{4}) 0+:0000 0A /g)].map(([, port = ""]) => parseInt(port, 16)),
  );
}
