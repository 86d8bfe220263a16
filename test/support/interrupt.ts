import { readFileSync } from "node:fs";
import { expect } from "vitest";
import type { LabHost } from "./lab-host";
import { sampled } from "./sampled";

/** An apply with `interpose.cjs` in it. Returns its result and how many changing calls it made. */
export async function interposed(host: LabHost, script: string, at = 0, then = "") {
  // Only the first apply would write this, and every run must make the same calls.
  await host.sh("rm -f /run/horizon_aios/compiled");
  host.write("/root/interpose.cjs", readFileSync(`${__dirname}/interpose.cjs`));
  const result = await host.exec([
    "env",
    "NODE_OPTIONS=--require=/root/interpose.cjs",
    `AT=${at}`,
    `THEN=${then}`,
    script,
    "apply",
  ]);
  return { ...result, calls: Number(/calls=(\d+)/.exec(result.err)?.[1]) };
}

/** A snapshot cannot hold a running service, so declarations that are replayed from one have no monitor. */
export const UNMONITORED = { monitor: { enabled: false } };

const SAVED =
  "opt srv etc/{passwd,shadow,group,gshadow,horizon_aios,profile.d,cron.deny,ssh/sshd_config.d,polkit-1} usr/local/{bin,sbin}";

/** Saves all that an apply can change, and returns the function that puts it back. */
export async function snapshot(host: LabHost) {
  await host.sh(`cd /; tar --acls --numeric-owner --ignore-failed-read -cf /root/saved.tar ${SAVED} 2>/dev/null`);
  return () =>
    host.sh(
      "cd /; rm -rf opt/* srv/* etc/horizon_aios etc/profile.d/* etc/cron.deny etc/ssh/sshd_config.d/* etc/polkit-1/rules.d/* usr/local/*bin/*; tar --acls --numeric-owner -xpf /root/saved.tar",
    );
}

/** Where to interrupt an apply of this many changing calls. */
export function stepsOf(calls: number, every = 11) {
  return sampled(
    Array.from({ length: calls }, (_, index) => index + 1),
    every,
  );
}

interface Scenario {
  from?: object;
  to: object;
  /** Runs once the old declaration is applied. */
  prepare?: () => Promise<unknown>;
  /** `[account, command]` that neither declaration allows. */
  neverAllowed: [string, string][];
}

/** Kills an apply before one of its changing calls after another. Returns how many there were. */
export async function killAtEachStep(host: LabHost, { from, to, prepare, neverAllowed }: Scenario) {
  await host.reset();
  if (from) await host.apply({ ...from, ...UNMONITORED });
  await prepare?.();
  // A login session that is still closing would add a step to some runs and not to others.
  await host.until("! ls /run/systemd/users | grep -q '^2[0-9]\\{9\\}$'");
  const work = () => host.sh("find /opt /srv -type f -name 'work-*' -exec sha256sum {} + | sed 's| .*/| |' | sort");
  const attempts = neverAllowed.map(
    ([who, command]) =>
      `! setpriv --reuid ${who} --regid ${who} --init-groups sh -c '${command}' 2>/dev/null || echo '${who}: ${command}'`,
  );
  const [checksums, restore, script] = [await work(), await snapshot(host), host.stage({ ...to, ...UNMONITORED })];
  const { calls, status } = await interposed(host, script);
  expect(status).toBe(0);

  for (const step of stepsOf(calls)) {
    await restore();
    expect((await interposed(host, script, step)).status, `killed at ${step}`).not.toBe(0);
    expect(await host.sh(attempts.join("\n")), `access after a kill at ${step}`).toBe("");
    await host.apply(script);
    expect(await work(), `work after a kill at ${step}`).toBe(checksums);
    expect(await host.sh("find /opt /etc /srv -name '*horizon_aios_staged*' -o -name '*horizon_aios_kept*'")).toBe("");
  }
  return calls;
}
