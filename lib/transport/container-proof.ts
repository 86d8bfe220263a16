import { chunks } from "../model/collections";
import { type Fault, isHorizonError, label } from "../model/faults";
import type { Model } from "../model/model";
import { companionDigest } from "../targets/container/companion";
import { brainDigest, installDigest } from "../targets/container/digests";
import { NO_BRIDGE_ADDRESS, NO_RESOLVER } from "../targets/docker/topology";
import { EXIT, type Finding, type Report, reportOf } from "../targets/host/report";
import { ENFORCE_LABEL, guardNames } from "../targets/kubernetes/names";
import {
  ask,
  callMember,
  kubectlFor,
  type Member,
  membersOf,
  type Namespace,
  type Place,
  placeLabel,
} from "./containers";

const AT_ONCE = 8;

const failed = (faults: readonly Fault[]): Report => reportOf("verify", { status: EXIT.error, faults });
const found = (findings: Finding[]): Report =>
  reportOf("verify", { proof: { accounts: [], violations: findings.length, findings } });

/** One container that is down does not hide the others. */
async function proveOne(place: Place, member: Member, digest: string | undefined): Promise<Report> {
  const construct = label("Container", member.name);
  if (member.state === "suspended")
    return reportOf("verify", { notices: [`${construct} is suspended, and was not tried.`] });
  if (member.state === "down")
    return failed([
      { construct, field: "state", problem: "is not running", fix: "see its log, where a failed proof is too" },
    ]);
  try {
    const report = await callMember(place, member, ["verify", ...(digest === undefined ? [] : [digest])]);
    const [stale] = report.proof?.findings.filter(({ access }) => access === "declaration") ?? [];
    return stale ? found([{ ...stale, who: member.brain ?? member.name, declaration: construct }]) : report;
  } catch (error) {
    if (isHorizonError(error)) return failed(error.faults);
    throw error;
  }
}

function proveRoster(running: readonly string[], { brains }: Model): Report {
  const [here, wanted] = [new Set(running), new Set(brains.map(({ name }) => name))];
  return found(
    [...new Set([...wanted, ...here])]
      .filter((name) => wanted.has(name) !== here.has(name))
      .map((who): Finding => {
        const [expected, seen] = wanted.has(who) ? ["present", "missing"] : ["absent", "present"];
        return { who, path: "-", access: "deployed", expected, seen, declaration: label("Brain", who) };
      }),
  );
}

/** No pod can see these from inside. */
async function proveGuards(place: Namespace, perBrain: boolean): Promise<Report> {
  const level = perBrain ? "restricted" : "baseline";
  const wanted = guardNames(place.namespace, perBrain);
  const column = `{.kind}/{.metadata.name} {.metadata.labels.${ENFORCE_LABEL.replaceAll(".", "\\.")}}`;
  const get = ["get", "--ignore-not-found", `Namespace/${place.namespace}`, ...wanted];
  try {
    const listing = await ask(place, [
      ...kubectlFor(place),
      ...get,
      `--output=jsonpath={range .items[*]}${column}{"\\n"}{end}`,
    ]);
    const lines = listing.split("\n").map((line) => line.trim());
    const missing = [`Namespace/${place.namespace} ${level}`, ...wanted].filter((line) => !lines.includes(line));
    const declaration = placeLabel(place);
    return found(
      missing.map((path) => ({ who: "-", path, access: "guard", expected: "present", seen: "missing", declaration })),
    );
  } catch (error) {
    if (!isHorizonError(error) || !/forbidden/i.test(error.message)) throw error;
    return reportOf("verify", { notices: ["You may not read the namespace's policies, so they were not checked."] });
  }
}

/** What closes a brain's network in Docker, and cannot be tried from inside without sending something out. */
async function proveClosed(place: Place, { name, brain = name }: Member): Promise<Report> {
  const inspect = async (kind: string, format: string, ...names: string[]): Promise<string[]> =>
    (await ask(place, ["docker", kind, "inspect", "--format", format, ...names])).trim().split(/\s+/);
  const ofContainer = "{{json .HostConfig.Dns}}{{range $name, $_ := .NetworkSettings.Networks}} {{$name}}{{end}}";
  const [dns, ...networks] = await inspect("container", ofContainer, name);
  const ofNetwork = `{{.Internal}},{{.EnableIPv6}},{{index .Options "${NO_BRIDGE_ADDRESS}"}}`;
  const settings = networks.length > 0 ? await inspect("network", ofNetwork, ...networks) : [];
  const open = [
    ...(dns === JSON.stringify([NO_RESOLVER]) ? [] : ["DNS"]),
    ...networks.filter((_, index) => settings[index] !== "true,false,true"),
  ];
  const declaration = label("Brain", brain);
  return found(
    open.map((path) => ({ who: brain, path, access: "way out", expected: "closed", seen: "open", declaration })),
  );
}

/** The roster names a brain that should be gone. A companion that should be gone matches no digest. */
function digestFor(model: Model, { brain, companionOf, layout }: Member): string | undefined {
  if (layout !== "per-brain") return installDigest(model);
  const declared = model.brains.find(({ name }) => name === (brain ?? companionOf));
  if (companionOf) return declared ? companionDigest(model, declared) : "none";
  return declared && brainDigest(model, declared);
}

/** Runs the proof in every container. With `declared`, they must also run exactly that declaration. */
export async function proveContainers(place: Place, declared?: (perBrain: boolean) => Model): Promise<Report> {
  const members = await membersOf(place);
  const own = members.flatMap(({ brain }) => brain ?? []);
  const perBrain = members.some(({ layout }) => layout === "per-brain");
  const model = declared?.(perBrain);
  const reports = [
    ...(model && perBrain ? [proveRoster(own, model)] : []),
    ...("namespace" in place ? [await proveGuards(place, perBrain)] : []),
  ];
  for (const some of chunks(members, AT_ONCE))
    reports.push(
      ...(await Promise.all(some.map((member) => proveOne(place, member, model && digestFor(model, member))))),
    );
  for (const some of chunks(
    members.filter(({ limited }) => limited),
    AT_ONCE,
  ))
    reports.push(...(await Promise.all(some.map((member) => proveClosed(place, member)))));

  const proofs = reports.flatMap(({ proof }) => proof ?? []);
  const faults = reports.flatMap((report) => report.faults);
  const violations = proofs.reduce((sum, proof) => sum + proof.violations, 0);
  return reportOf("verify", {
    status: violations > 0 ? EXIT.pending : faults.length > 0 ? EXIT.error : EXIT.clean,
    faults,
    notices: reports.flatMap(({ notices }) => notices),
    proof: {
      accounts: proofs.flatMap(({ accounts }) => accounts),
      violations,
      findings: proofs.flatMap(({ findings }) => findings),
    },
  });
}
