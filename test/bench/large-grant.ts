import type { LabHost } from "../support/lab-host";
import { Samples, TRIES } from "./samples";

/** A grant on 100,000 files in 1,000 folders, on the host itself, beside the bare tools. */
export async function largeGrant(host: LabHost) {
  await host.sh("mkdir /srv/repo; cd /srv/repo; for d in $(seq 1000); do mkdir $d; (cd $d; touch $(seq 100)); done");
  const [without, granted] = [{}, { "/srv/repo": "read" }].map((grants) =>
    host.stage({ brains: { alpha: { grants } } }),
  );
  const samples = new Samples();
  const measure = async (row: string, command: string) => {
    const [seconds, kilobytes] = (
      await host.sh(`/usr/bin/time -f '%e %M' -o /tmp/time ${command} >/dev/null; cat /tmp/time`)
    ).split(" ");
    samples.add(row, "Time, s", Number(seconds));
    samples.add(row, "Peak memory, MB", Number(kilobytes) / 1024);
  };
  await host.apply(without);
  for (let round = 0; round < TRIES; round++) {
    await measure("Apply, first grant", `${granted} apply`);
    await measure("Apply, nothing to do", `${granted} apply`);
    await measure("Apply, revocation", `${without} apply`);
    await measure("`setfacl -R`", "setfacl -R -P -m u:alpha:rX,d:u:alpha:rX /srv/repo");
    await measure("`getfacl -R`", "getfacl -R -P -n -p /srv/repo");
    await host.sh("setfacl -R -b /srv/repo");
  }
  samples.print("100,000 files");
}
