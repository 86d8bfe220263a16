import { markdownLines } from "../../core/text";
import type { Scope } from "../../model/model";
import { groupName, taskClass } from "../harnesses/schema";

/** Reads the groups and routes of a model preferences file. `rest` is its other text, such as the slots. */
export function readModelPrefs(text: string): { models: Scope["models"]; rest: string } {
  const [groups, routes] = [new Map<string, string[]>(), new Map<string, string>()];
  const rest: string[] = [];
  let [section, group]: (string | undefined)[] = [];
  for (const [line, fenced] of markdownLines(text.replace(/<!--[^]*?-->/g, ""))) {
    const bare = fenced ? "" : line.replace(/[`*](?! )|`/g, "").trim();
    const [, level, title = ""] = /^(#{2,3})\s+(.*)$/.exec(bare) ?? [];
    if (level === "##") [section, group] = [title.toLowerCase(), undefined];
    if (level === "###" && section?.startsWith("model groups")) {
      group = groupName.safeParse(title.split(/\s/)[0]).data;
      if (group !== undefined) continue;
    }
    const item = /^[-*+]\s+(.*)$/.exec(bare)?.[1] ?? "";
    const member = /^(\w[\w.:/@+[\]-]*)(?:\s+[#(\u2013\u2014-].*)?$/.exec(item.replace(/^([\w-]+:)\s+/, "$1"))?.[1];
    const [from, to] = section?.startsWith("task-class routing") ? item.split(/->|\u2192/) : [];
    const [tasks, target] = [taskClass.safeParse(from).data, groupName.safeParse(to?.trim().split(/\s/)[0]).data];
    if (group !== undefined && member !== undefined) {
      if (member.toLowerCase() !== "unset") groups.set(group, [...(groups.get(group) ?? []), member]);
    } else if (tasks !== undefined && target !== undefined) routes.set(tasks, target);
    else rest.push(line);
  }
  return { models: { groups: Object.fromEntries(groups), routes: Object.fromEntries(routes) }, rest: rest.join("\n") };
}
