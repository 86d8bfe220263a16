import { withUnixLines } from "../../../model/lines";
import { LIMITS } from "../../../model/limits";
import { quoted } from "../../../model/faults";
import { ancestorsOf, isBelow, isWithin } from "../../../model/paths";
import { EXECUTE, READ } from "../../../posture/rights";
import type { KitFile } from "../../../workspace/harnesses/harness";
import { inlineImports } from "../../../workspace/imports";
import { instructionsOf, type LocalTexts } from "../../../workspace/instructions";
import { kitFiles, referenceFiles } from "../../../workspace/kit";
import { KIT } from "../../../workspace/kit-paths";
import { HOST, kitOf } from "../host-paths";
import { HUMANS_PROFILE, humansProfile } from "../render/profile";
import { plain, ROOT, type Who } from "../state/permissions";
import type { NodeSet } from "./node-set";
import type { Context, Identities } from "./types";

const OVERRIDES = "local.agents.md";

function forkRules({ model, layout, facts, notices }: Context): string | undefined {
  const files = new Map(((facts.fork ?? facts.image)?.files ?? []).map((file) => [`${model.root}/${file.path}`, file]));
  const read = (path: string): string | undefined => {
    const file = files.get(path);
    const isOpen = !path.endsWith(`/${OVERRIDES}`) && !layout.privileged.some((folder) => isWithin(path, folder));
    return isOpen && file && file.type !== "link" ? withUnixLines(file.content.toString()) : undefined;
  };
  return inlineImports(`${model.root}/agents.md`, read, (path, problem) => {
    notices.push(`The fork's ${quoted(path)} ${problem}, so that import is left out of the brains' instructions.`);
  });
}

function overrides({ model, facts, notices }: Context): string | undefined {
  const path = `${model.root}/${OVERRIDES}`;
  const stat = facts.stat(path);
  // Until it is there, the fork's seed stands for it, so that the next plan is empty.
  const seed = (facts.fork ?? facts.image)?.files.find((file) => file.path === OVERRIDES && file.type !== "link");
  if (!stat) return seed && withUnixLines(seed.content.toString());
  // Humans write it, and root must not hand a brain what a link leads to.
  const bytes = stat.type === "file" && stat.links === 1 ? facts.read(path) : undefined;
  const text = bytes === undefined ? undefined : Buffer.from(bytes, "latin1").toString();
  if (text !== undefined && text.length <= LIMITS.textLength && !/[\0\uFFFD]/.test(text)) return withUnixLines(text);
  notices.push(
    `${quoted(path)} is left out of the instructions: it is not a plain UTF-8 file of at most ${LIMITS.textLength} characters.`,
  );
  return undefined;
}

export function localTextsOf(context: Context): LocalTexts {
  return { fork: forkRules(context), overrides: overrides(context) };
}

/** Only the top folder keeps others out. */
function addKit(about: string, kit: string, reader: Who, files: readonly KitFile[], nodes: NodeSet): void {
  nodes.add({
    type: "folder",
    path: kit,
    about,
    key: kit,
    permissions: plain(ROOT, 0o700, new Map([[reader, READ | EXECUTE]])),
  });
  for (const { path: name, content, executable } of files) {
    const path = `${kit}/${name}`;
    for (const folder of ancestorsOf(path).filter((one) => isBelow(one, kit))) nodes.systemFolder(about, folder, 0o755);
    // A copy that was set aside here would still be found.
    nodes.systemFile(about, path, content, executable ? 0o755 : 0o644, "discard");
  }
}

export function addKits(
  { model, about }: Context,
  { brains, groups }: Identities,
  local: LocalTexts,
  nodes: NodeSet,
): void {
  nodes.systemFolder(about, HOST.kits, 0o711);
  for (const { name, uid, about, model: brain } of brains)
    addKit(about, kitOf(name), `u:${uid}`, kitFiles(model, brain, kitOf(name), local), nodes);
  if (model.humans.length === 0 && model.directoryGroups.humans === undefined) return;
  const files = [
    { path: KIT.instructions, content: instructionsOf(model, undefined, local) },
    { path: HUMANS_PROFILE, content: humansProfile(model) },
    ...referenceFiles(model),
  ];
  addKit(about, kitOf(), `g:${groups.humans.gid}`, files, nodes);
}
