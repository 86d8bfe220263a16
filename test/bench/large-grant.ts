import type { LabHost } from "../support/lab-host";
import { Samples, TRIES } from "./samples";

const TIME = "Time, s";
const TREE = `for d in $(seq 1000); do mkdir $d; head -c 200000 /dev/urandom | split -b 2000 - $d/; done`;

/** A grant on 100,000 files in 1,000 folders, on the host itself, beside the bare tools. */
export async function largeGrant(host: LabHost) {
  await host.sh(`mkdir /srv/repo /srv/project; cd /srv/repo; ${TREE}`);
  const [without, reads, writes] = [{}, { "/srv/repo": "read" }, { "/srv/project": "write" }].map((grants) =>
    host.stage({ brains: { alpha: { grants } } }),
  );
  const samples = new Samples();
  const measure = async (row: string, command: string) => {
    const [seconds, kilobytes] = (
      await host.sh(`sync; /usr/bin/time -f '%e %M' -o /tmp/time ${command} >/dev/null; cat /tmp/time`)
    ).split(" ");
    samples.add(row, TIME, Number(seconds));
    samples.add(row, "Peak memory, MB", Number(kilobytes) / 1024);
  };
  await host.apply(without);
  await host.sh("cp -r /srv/repo /srv/store; chown -R alpha: /srv/store");
  for (let round = 0; round < TRIES; round++) {
    await measure("Apply, first grant", `${reads} apply`);
    await measure("Apply, nothing to do", `${reads} apply`);
    await measure("`getfacl -R`", "getfacl -R -P -n -p /srv/repo");
    await measure("Apply, revocation", `${without} apply`);
    await measure("`setfacl -R`", "setfacl -R -P -m u:alpha:rX,d:u:alpha:rX /srv/repo");
    await host.sh("setfacl -R -b /srv/repo");
    // The brain fills its project from a store of its own, as pnpm does.
    for (const [row, flags] of Object.entries({ "its own files": "-r", "hard links to its store": "-rl" })) {
      await host.sh(`${writes} apply`);
      await host.as("alpha", `cp ${flags} /srv/store /srv/project/modules`);
      await measure(`Revoking a brain from ${row}`, `${without} apply`);
      await host.sh("mv /srv/project/modules $(mktemp -dp /srv)");
    }
    await measure("Floor: `cp -a` of the store", "cp -a /srv/store $(mktemp -dp /srv)");
  }
  samples.print("100,000 files");
  for (const [row, peer] of [
    ["Apply, nothing to do", "`getfacl -R`"],
    ["Apply, first grant", "`setfacl -R`"],
    ["Apply, revocation", "`setfacl -R`"],
    ["Revoking a brain from hard links to its store", "Revoking a brain from its own files"],
  ])
    samples.printRatio([row, TIME], [peer, TIME]);
}
