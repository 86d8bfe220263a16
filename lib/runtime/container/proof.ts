import { readFileSync, realpathSync } from "node:fs";
import { digestOf } from "../../model/digest";
import { label } from "../../model/faults";
import { isWithin } from "../../model/paths";
import { BRAINS_GID } from "../../model/uid";
import type { BrainSpec } from "../../targets/container/brain-spec";
import { containerProbes } from "../../targets/container/expectations";
import { EXIT, type Finding, type Report, reportOf } from "../../targets/host/report";
import { tryAccess } from "../proof/probe";
import { unlessMissing } from "../system/descriptors";
import { companionChecks, confinementChecks } from "./network-proof";
import type { Check } from "./check";

/** What container runtimes, device plugins and identity webhooks mount by themselves. */
const RUNTIMES_OWN = [
  ...[
    "/proc",
    "/sys",
    "/dev",
    "/etc/hosts",
    "/etc/hostname",
    "/etc/resolv.conf",
    "/run/.containerenv",
    "/usr/sbin/docker-init",
    "/sbin/docker-init",
  ],
  ...["/run/secrets/eks.amazonaws.com", "/run/secrets/pods.eks.amazonaws.com", "/run/secrets/azure", "/vault/secrets"],
];

function mountTable(): { path: string; readOnly: boolean }[] {
  return readFileSync("/proc/self/mountinfo", "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" "))
    .map(([, , , , path = "", options = ""]) => ({
      path: path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
      readOnly: options.split(",").includes("ro"),
    }));
}

/** Mounts are all that separate a brain from its peers and from the audit log, wherever they are put. */
function* mountChecks({ mounts, injectedMounts, managed, brain, install }: BrainSpec): Iterable<Check> {
  const real = (path: string): string => unlessMissing(() => realpathSync(path)) ?? path;
  const readOnly = new Set(
    [
      "/",
      `${install.root}/horizon_system`,
      ...Object.keys(managed),
      ...brain.grants.filter(({ access }) => access === "read").map(({ path }) => path),
    ].map(real),
  );
  const declared = new Set([...readOnly, ...mounts.map(real)]);
  const tolerated = [...RUNTIMES_OWN, ...injectedMounts.map(real)];
  const table = new Map(mountTable().map((mount) => [mount.path, mount.readOnly]));
  for (const path of [...table.keys()].filter(
    (one) => !declared.has(one) && !tolerated.some((folder) => isWithin(one, folder)),
  )) {
    yield { path, access: "mount", expected: "absent", seen: "present" };
  }
  for (const path of readOnly) {
    yield {
      path,
      access: "mount",
      expected: "read-only",
      seen: table.has(path) ? (table.get(path) ? "read-only" : "writable") : "absent",
    };
  }
}

function* processChecks({ uid }: BrainSpec): Iterable<Check> {
  const status = readFileSync("/proc/self/status", "utf8");
  const field = (name: string): string => new RegExp(`^${name}:\\s*(.*)$`, "m").exec(status)?.[1] ?? "";
  const check = (access: string, expected: string, seen: string): Check => ({
    path: "/proc/self/status",
    access,
    expected,
    seen,
  });
  const strangeGroups = (process.getgroups?.() ?? []).filter((gid) => gid !== uid && gid !== BRAINS_GID);
  yield check("uid", `${uid}`, `${process.geteuid?.()}`);
  yield check("further groups", "none", strangeGroups.join(",") || "none");
  yield check("capabilities", "none", /^0+$/.test(field("CapBnd")) ? "none" : field("CapBnd"));
  // gVisor has no such line, and honours no setuid bit.
  yield check("gain privileges", "denied", field("NoNewPrivs") === "0" ? "allowed" : "denied");
}

function* accessChecks(spec: BrainSpec): Iterable<Check> {
  for (const { about, ...probe } of containerProbes(spec)) {
    const outcome = tryAccess(probe);
    const seen = outcome === "missing" && !probe.allowed ? "denied" : outcome;
    yield {
      path: probe.path.toString(),
      access: probe.access,
      expected: probe.allowed ? "allowed" : "denied",
      seen,
      about,
      allowed: probe.allowed,
    };
  }
}

/** The managed folder is kept current, and a file that is mounted on its own is not. */
function* contentChecks({ managed }: BrainSpec): Iterable<Check> {
  for (const [path, digest] of Object.entries(managed)) {
    const same = digestOf(unlessMissing(() => readFileSync(path)) ?? "-") === digest;
    yield { path, access: "content", expected: "as declared", seen: same ? "as declared" : "different", allowed: true };
  }
}

/** Runs as the brain, in its own container. A companion that is down stops no start, so only `verify` tries it. */
export async function proveContainer(spec: BrainSpec, withCompanion: boolean = false): Promise<Report> {
  const { name } = spec.brain;
  const checks = [processChecks, mountChecks, accessChecks, contentChecks].flatMap((some) => [...some(spec)]);
  checks.push(...(await Promise.all([confinementChecks(spec), withCompanion ? companionChecks(spec) : []])).flat());
  const findings = checks
    .filter(({ expected, seen }) => expected !== seen)
    .map(({ about = label("Brain", name), allowed, ...check }): Finding => ({
      who: name,
      ...check,
      declaration: about,
    }));
  const allowed = checks.filter((check) => check.allowed).length;
  const violations = findings.length;
  const accounts = [{ name, kind: "brain", allowed, denied: checks.length - allowed, violations }];
  return reportOf("verify", {
    status: violations > 0 ? EXIT.pending : EXIT.clean,
    proof: { accounts, violations, findings },
  });
}
