import { groupBy } from "../../../model/collections";
import { quoted } from "../../../model/faults";
import type { Context, DesiredHost, HostBrain } from "../desired/types";
import { CRON_SPOOLS, HOST, LINGER } from "../host-paths";
import type { Action } from "./actions";

const USER_UNITS = [".config/systemd/user", ".config/systemd/user.control", ".local/share/systemd/user"];

/** By `User`, the services that an administrator wrote. A package's are elsewhere. */
function handMadeServices({ facts }: Context): Map<string | undefined, string[]> {
  const names = facts.list(HOST.units).filter((name) => /^(?!horizon_aios_)[^@]+\.service$/.test(name));
  return groupBy(
    names,
    (name) => [...(facts.read(`${HOST.units}/${name}`) ?? "").matchAll(/^\s*User\s*=\s*(\S+)/gm)].at(-1)?.[1],
  );
}

function* ofBrain({ facts, layout }: Context, brain: HostBrain, services: readonly string[]): Iterable<Action> {
  const { name, about, account, workspace, movesFrom, uid } = brain;
  const present = account?.name ?? name;
  const stop = (summary: string, step: Action["step"]): Action => ({
    phase: "stop",
    about,
    summary: `${summary}, which no job declares`,
    step,
  });

  if (
    CRON_SPOOLS.some(
      (spool) => facts.list(spool).includes(present) && facts.stat(`${spool}/${present}`)?.type === "file",
    )
  )
    yield stop(`archive the crontab of ${present}`, {
      do: "move-crontab",
      name: present,
      to: { path: `${layout.archive}/${name}.crontab` },
    });
  if (account && facts.list(LINGER).includes(present))
    yield stop(`end the lingering of ${present}`, { do: "end-linger", name: present });

  const folders = USER_UNITS.map((folder) => `${movesFrom ?? workspace}/${folder}`).filter(
    (path) => facts.list(path).length > 0,
  );
  if (folders.length > 0 && facts.systemd)
    yield stop(`stop the user units of ${present}`, { do: "stop-units", names: [`user@${uid}.service`] });
  for (const path of folders) yield stop(`set aside the user units in ${quoted(path)}`, { do: "set-aside", path });

  const timers = services
    .map((service) => service.replace(/\.service$/, ".timer"))
    .filter((timer) => facts.list(HOST.units).includes(timer));
  const names = [...timers, ...services];
  if (names.length === 0) return;
  yield stop(`stop ${names.join(", ")}`, { do: "stop-units", names });
  yield stop(`disable ${names.join(", ")}`, { do: "disable-units", names });
  for (const path of names.map((unit) => `${HOST.units}/${unit}`))
    yield stop(`set aside ${quoted(path)}`, { do: "set-aside", path });
}

/** What runs as a brain and is not in the declaration is drift, whoever set it up. Nothing of it is deleted. */
export function planOwnAutomation({ context, brains }: DesiredHost): Action[] {
  const governed = brains.filter(({ model }) => !model.ownSchedules);
  const services =
    context.facts.systemd && governed.length > 0 ? handMadeServices(context) : new Map<string, string[]>();
  return governed.flatMap((brain) => [
    ...ofBrain(
      context,
      brain,
      [brain.name, `${brain.uid}`].flatMap((user) => services.get(user) ?? []),
    ),
  ]);
}
