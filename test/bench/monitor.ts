import { type LabHost, SYS } from "../support/lab-host";
import { Samples, TRIES } from "./samples";

const UNIT = "horizon_aios_monitor";
const BURST = 8000;

/** The monitor over 10,000 and 100,000 files, in folders of 100, beside `find` reading the same tree. */
export async function monitor(host: LabHost) {
  const samples = new Samples();
  const head = `$(cut -d' ' -f1 ${SYS}/logs/horizon_aios_state/monitor.head)`;
  for (const files of [10_000, 100_000]) {
    const column = `${files.toLocaleString("en")} files`;
    await host.reset();
    await host.sh(
      `mkdir /srv/tree; cd /srv/tree; for d in $(seq ${files / 100}); do mkdir $d; (cd $d; touch $(seq 100)); done`,
    );
    await host.apply({ monitor: { watch: ["/srv/tree"] } });
    await host.sh("cd /srv/tree; ls -d */* >/root/files");

    for (let round = 0; round < TRIES; round++) {
      await samples.time("Restart, with a full comparison, s", column, () => host.sh(`systemctl restart ${UNIT}`));
      await samples.time("`find -printf` of the same tree, s", column, () =>
        host.sh("find /srv/tree -printf '%i %C@\\n' >/dev/null"),
      );
      // Paused during the burst, so that the time is the monitor's and not the writer's.
      const seconds =
        await host.sh(`cd /srv/tree; pid=$(systemctl show -P MainPID ${UNIT}); goal=$((${head} + ${BURST}))
        kill -STOP $pid; head -n ${BURST} /root/files | xargs touch; kill -CONT $pid
        TIMEFORMAT=%R; { time until [ ${head} -ge $goal ]; do sleep 0.01; done; } 2>&1`);
      samples.add("Events logged per second", column, BURST / Number(seconds));
      const status = await host.sh(`cat /proc/$(systemctl show -P MainPID ${UNIT})/status`);
      samples.add("Peak memory, MB", column, Number(/VmHWM:\s*(\d+)/.exec(status)[1]) / 1024);
    }
  }
  samples.print("Monitor");
}
