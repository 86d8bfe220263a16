import { type BrainModel, type Model, webhooksOf } from "../../model/model";
import type { Param } from "../../model/param";
import { networkEnvironment, usesNetwork } from "../../network/brain-network";
import { layoutOf } from "../../posture/layout";
import { brainEnvironment, installEnvironment } from "../../workspace/environment";
import { COMPANION_VARIABLE, listenersOf } from "./companion";
import { IMAGE, valueVariable } from "./image-paths";

/** The variables of a brain's own container. They are set on the container, so that `exec` has them too. */
export function containerEnvironment({ root }: Model, brain: BrainModel): Record<string, string | Param> {
  const own = brainEnvironment(root, { ...brain, env: {} }, IMAGE.kit, {});
  const webhooks = brain.jobs
    .flatMap(webhooksOf)
    .flatMap((one) => (typeof one === "object" && "param" in one ? [one] : []));
  return {
    ...installEnvironment(layoutOf(root)),
    ...own,
    HOME: own.BRAIN_HOME ?? "",
    USER: brain.name,
    LOGNAME: brain.name,
    ...brain.env,
    ...paramVariables(webhooks.map(({ param }) => param)),
  };
}

/** What leads a brain's programs to its companion at `host`. */
export function companionEnvironment(brain: BrainModel, host: string): Record<string, string> {
  return usesNetwork(brain)
    ? { [COMPANION_VARIABLE]: host, ...networkEnvironment(brain, host, listenersOf(brain)) }
    : {};
}

/** How params reach our own program in a container. */
export function paramVariables(names: readonly string[]): Record<string, Param> {
  return Object.fromEntries(names.map((param) => [valueVariable("PARAM", param), { param }]));
}
