import { join, quote } from "shlex";
import { digestOf } from "../model/digest";
import type { TaskModel } from "../model/long-task-schema";
import { INSTALLED, type Installer } from "./programs";

/** What pip is asked for. */
function wantedBy({ dashboard, definition, plugins }: TaskModel): string[] {
  const extras = [dashboard && "dashboard", definition.hitl?.notification_type === "slack" && "slack"].filter(Boolean);
  return [extras.length > 0 ? `./source[${extras.join(",")}]` : "./source", ...plugins];
}

export function controllerFolder(task: TaskModel): string {
  return `${INSTALLED}/horizonx-${digestOf(JSON.stringify([task.source.ref, wantedBy(task)])).slice(0, 32)}`;
}

export function controllerInstaller(task: TaskModel): Installer {
  const { git, ref } = task.source;
  return {
    requires: [
      ["git", "git ca-certificates", "git-core"],
      ["pip3", "python3-pip", "python3-pip"],
    ],
    script: `python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || stop "HorizonX needs Python 3.11 or later. Fix: make python3 one."
GIT_TERMINAL_PROMPT=0 git clone --quiet --no-checkout -- ${quote(git)} source
git -C source checkout --quiet --detach ${ref}^{commit} || stop "the source of HorizonX has no commit ${ref}. Fix: correct source.ref."
python3 -m venv --without-pip venv
pip3 --python venv/bin/python install --quiet --no-cache-dir ${join(wantedBy(task))}
rm -rf source
venv/bin/python -I -m horizonx.cli --help | grep -qw serve ||
  stop "this HorizonX is too old to heed budgets, repositories and setup commands. Fix: pin a commit that has the serve command."`,
  };
}
