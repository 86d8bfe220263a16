import { lstatSync, readdirSync } from "node:fs";
import { groupBy } from "../../model/collections";
import type { DesiredHost } from "../../targets/host/desired/types";
import { actorsOf, membershipFindings } from "../../targets/host/proof/actors";
import { type Actor, Expectations, type Survey } from "../../targets/host/proof/expectations";
import type { Probe } from "../../targets/host/state/probe";
import { gateClaims } from "../../targets/host/proof/gates";
import type { Finding, Proof } from "../../targets/host/report";
import type { Deviation, Facts } from "../../targets/host/state/facts";
import { at, closing, openFolder, statPath, toStat, unlessMissing } from "../system/descriptors";
import { hasAcl } from "../system/inodes";
import { proveNetwork } from "./network";
import { asEach, tryAccess } from "./probe";
import { sudoRights } from "./sudo";

const MOST_FINDINGS = 500;

/** Tries every allowed and every denied access as each account. `deviations` adds files that looked wrong. */
export async function prove(
  desired: DesiredHost,
  accounts: Pick<Facts, "users" | "groups">,
  deviations: Deviation[],
  known: Finding[] = [],
): Promise<Proof> {
  const actors = actorsOf(desired, accounts);
  const expectations = new Expectations(desired, survey(desired, deviations));
  const brains = actors.filter(({ kind }) => kind === "brain");
  const privileges = [
    ...membershipFindings(desired, accounts, brains),
    ...sudoFindings(desired, brains, accounts.groups),
  ];
  const claims = groupBy([...desired.claims, ...gateClaims(desired.context, desired.brains)], ({ brain }) => brain);
  const network = await proveNetwork(desired, actors);
  const findings = [...known, ...privileges, ...[...network.values()].flat().flatMap(({ finding }) => finding ?? [])];
  let violations = findings.length;

  const tallies = asEach(actors, (actor) => {
    const probes: (Probe & { about?: string })[] = [
      ...expectations.probesFor(actor),
      ...(claims.get(actor.name) ?? []),
    ];
    const failed = [];
    for (const probe of probes) {
      const seen = tryAccess(probe);
      if (probe.allowed !== (seen === "allowed")) failed.push({ probe, seen });
    }
    violations += failed.length;
    for (const { probe, seen } of failed.slice(0, Math.max(0, MOST_FINDINGS - findings.length))) {
      const path = probe.path.toString();
      const expected = probe.allowed ? "allowed" : "denied";
      findings.push({
        who: actor.name,
        path,
        access: probe.access,
        expected,
        seen,
        declaration: probe.about ?? expectations.cause(path, actor),
      });
    }
    const connections = network.get(actor) ?? [];
    const all = [...probes, ...connections];
    const allowed = all.filter((probe) => probe.allowed).length;
    const others = [
      ...privileges.filter(({ who }) => who === actor.name),
      ...connections.filter(({ finding }) => finding),
    ];
    return {
      name: actor.name,
      kind: actor.kind,
      allowed,
      denied: all.length - allowed,
      violations: failed.length + others.length,
    };
  });
  return { accounts: tallies, violations, findings: findings.slice(0, MOST_FINDINGS) };
}

function sudoFindings(desired: DesiredHost, brains: Actor[], groups: Facts["groups"]): Finding[] {
  return [...sudoRights(brains, groups)].map(([{ name }, seen]) => ({
    who: name,
    path: "/etc/sudoers",
    access: "sudo",
    expected: "denied",
    seen,
    declaration: desired.brains.find((brain) => brain.name === name)?.about ?? "",
  }));
}

function survey({ regions, nodes }: DesiredHost, deviations: Deviation[]): Survey {
  const areas = [...regions.values()].filter(({ children }) => children);
  const privateEntries = areas.flatMap(({ path: area }) => {
    const entries = (folder: number): Survey["privateEntries"] =>
      readdirSync(at(folder), "buffer").flatMap((name) => {
        const path = Buffer.concat([Buffer.from(`${area}/`), name]);
        if (regions.has(path.toString()) || nodes.has(path.toString())) return [];
        const stats = lstatSync(Buffer.concat([Buffer.from(`${at(folder)}/`), name]), { throwIfNoEntry: false });
        return stats && hasAcl(toStat(stats)) ? [{ path, stat: toStat(stats) }] : [];
      });
    return unlessMissing(() => closing(openFolder(area), entries)) ?? [];
  });
  const tops = new Map([...regions.keys()].map((path) => [path, statPath(path)]));
  return { stat: (path) => tops.get(path), privateEntries, deviations };
}
