import { cpus } from "node:os";
import pLimit from "p-limit";
import { overlaps } from "../../../core/paths";
import { digestOf } from "../../../core/text";
import { isStrict } from "../../../features/confinement/confinement";
import { grantedTrees, systemView } from "../../../features/confinement/view";
import type { Probe } from "../../../targets/access/permissions";
import type { Tally } from "../../../targets/access/tally";
import { sandboxOf } from "../../../targets/host/desired/brain-state";
import type { DesiredHost, HostBrain } from "../../../targets/host/desired/types";
import { confinementProperties, type Sandbox } from "../../../targets/host/render/sandbox";
import { HOST, jobUnit, kitPath } from "../../../targets/paths";
import { listPath, readPath, statPath } from "../../linux/descriptors";
import { inTransientUnit } from "../../linux/systemd";
import { type Outcome, tryInside } from "./probe";

const HIDDEN = ["/home", "/srv", "/opt", "/mnt", "/media", "/var", "/var/lib", "/root", "/etc/ssh"];
/** A folder is hidden as a whole, so a few of its entries are enough. */
const SAMPLES = 3;
/** Each unit keeps a core busy with its mounts. A container may see more cores than it can use. */
const MOST_UNITS_AT_ONCE = 16;

function probesOf(sandbox: Sandbox, { workspace, name }: HostBrain): Probe[] {
  const { model, brain, repositories } = sandbox;
  const probe = (access: Probe["access"], path: string, allowed: boolean): Probe[] => {
    const type = statPath(path)?.type;
    return type === "folder" || type === "file" ? [{ path, access, allowed, folder: type === "folder" }] : [];
  };
  const visible = [...systemView(brain), ...grantedTrees(model, brain), "/var/tmp"];
  const strangers = HIDDEN.flatMap((folder) =>
    listPath(folder)
      .map((entry) => `${folder}/${entry}`)
      .filter((path) => !visible.some((one) => overlaps(one, path)))
      .slice(0, SAMPLES),
  );
  return [
    ...strangers.flatMap((path) => probe("read", path, false)),
    ...probe("write", workspace, true),
    ...["/usr/bin", kitPath(name), ...brain.grants.map(({ path }) => path)].flatMap((path) =>
      probe("read", path, true),
    ),
    ...brain.grants.flatMap(({ path, access }) => (access === "write" ? probe("write", path, true) : [])),
    ...repositories.flatMap(({ path, isLinked }) => [
      ...(isLinked ? [".git"] : [".git/hooks", ".git/config"]).flatMap((one) =>
        probe("write", `${path}/${one}`, false),
      ),
      // The probe is rmdir, which cannot remove these, as each holds something.
      ...(isLinked || !statPath(`${path}/.git/HEAD`) ? [] : [path, `${path}/.git`]).flatMap((one) =>
        probe("replace", one, false),
      ),
    ]),
    { path: "a user namespace", access: "unshare", allowed: false, folder: false },
  ];
}

async function probeInUnit(
  sandbox: Sandbox,
  brain: HostBrain,
): Promise<{ brain: HostBrain; probes: Probe[]; outcomes: Outcome[] }> {
  const probes = probesOf(sandbox, brain);
  // Outside the brain's slice and its suspension, so that neither can keep the proof from running.
  const properties = confinementProperties(sandbox).filter((one) => !one.startsWith("ExecStartPre="));
  const outcomes = await tryInside(probes, (argv) =>
    inTransientUnit(`horizon_aios_proof-${brain.name}-`, `proof of the brain ${brain.name}`, properties, argv),
  );
  return { brain, probes, outcomes };
}

/** Probes each strict brain from inside a unit with its confinement, and checks that its jobs' units have the same. */
export async function proveConfinement({ context, brains, nodes }: DesiredHost, tally: Tally): Promise<void> {
  const strict = context.facts.systemd ? brains.filter(({ model }) => isStrict(model)) : [];
  if (strict.length === 0) return;
  const limit = pLimit(Math.min(cpus().length || 1, MOST_UNITS_AT_ONCE));
  const tried = await Promise.all(strict.map((brain) => limit(probeInUnit, sandboxOf(context, brain), brain)));
  for (const { brain, probes, outcomes } of tried) {
    const { name, about } = brain;
    probes.forEach((probe, index) => tally.count(name, probe, outcomes[index] ?? "missing", () => about));

    for (const path of brain.model.jobs.map((job) => `${HOST.units}/${jobUnit(name, job.name)}.service`)) {
      const [node, found] = [nodes.get(path), readPath(path, 1 << 24)];
      // A unit that is missing runs nothing.
      const isSame = node?.type !== "file" || !found || digestOf(found) === digestOf(node.content);
      tally.compare(
        name,
        { path, access: "confinement", allowed: false },
        "as declared",
        isSame ? "as declared" : "different",
        () => about,
      );
    }
  }
}
