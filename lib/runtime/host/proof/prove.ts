import type { Finding, Proof, ProofPart } from "../../../core/report";
import { Tally } from "../../../targets/access/tally";
import { installDigest } from "../../../targets/container/digests";
import { missingPaths } from "../../../targets/host/desired/regions";
import type { DesiredHost } from "../../../targets/host/desired/types";
import { type Actor, membershipFindings, proofActors } from "../../../targets/host/proof/actors";
import { Expectations } from "../../../targets/host/proof/expectations";
import type { Facts } from "../../../targets/host/state/facts";
import type { Sweeper } from "../../linux/sweeps";
import { proveConfinement } from "./confinement";
import { proveLimits } from "./limits";
import { proveRegionFiles } from "./region-files";
import { proveNetwork } from "./network";
import { provePaths, survey } from "./paths";
import { proofOrigin } from "./probe";
import { checkSshLogins } from "./ssh-logins";
import { checkSudo } from "./sudo";
import { proveSuspensions } from "./suspension";

/** Tries the allowed and the denied accesses of every account. `known` is what was found wrong without a probe. */
export async function prove(
  desired: DesiredHost,
  accounts: Pick<Facts, "users" | "groups">,
  sweeper: Sweeper,
  known: readonly Finding[],
): Promise<Proof> {
  const actors = proofActors(desired, accounts);
  const brains = actors.filter(({ kind }) => kind === "brain");
  const [tally, expectations] = [new Tally(actors), new Expectations(desired, survey(desired))];
  tally.add({ findings: [...known, ...membershipFindings(desired, accounts, brains)] });
  tally.add(checkPrivileges(desired, brains, accounts.groups));
  proveSuspensions(desired, tally);
  proveLimits(desired, tally);
  await proveConfinement(desired, tally);
  await proveNetwork(desired, actors, tally);
  provePaths(desired, actors, expectations, tally);
  proveRegionFiles(desired, actors, expectations, sweeper, tally);
  tally.add({ untried: [...sweeper.untried.values()] });
  // In a container, such a path was a volume that it no longer has.
  for (const path of desired.context.facts.image ? [] : missingPaths(desired))
    tally.couldNotTry("-", path, "it is gone; put it back or mount its disk, or else make an empty folder, and apply");
  return tally.proof(proofOrigin(installDigest(desired.context.model)));
}

/** Asks sudo and sshd what they would let each brain do. */
export function checkPrivileges(desired: DesiredHost, brains: readonly Actor[], groups: Facts["groups"]): ProofPart {
  const parts = [checkSudo, checkSshLogins].map((check) => check(desired, brains, groups));
  return { findings: parts.flatMap(({ findings }) => findings), untried: parts.flatMap(({ untried }) => untried) };
}
