import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { makeFork } from "../support/fork";
import { R } from "../support/lab-host";
import { useHost } from "../support/use-host";
import { cli, must } from "../support/shell";
import { CAST, expectTables } from "../support/tables";

const host = useHost();

/** Stands in for the scripts of Horizon AIOS: the accounts, modes and ACLs that they are known to leave. */
const UPSTREAM = `
  git clone -q /srv/fork ${R}; cd ${R}; groupadd brains; groupadd horizon_humans; gpasswd -M ops_one,ops_two horizon_humans
  mkdir -p memory horizon_system/{logs,deployed_packages/one} {projects,handoffs,objectives,usrbin}/shared projects/api/out /srv/data
  echo '{"source": "Horizon.AIOS"}' >.horizon_aios_deployment.json; echo transcript >memory/session; echo code >projects/api/main.c
  chmod 1775 . .claude; setfacl -m g:brains:x . brains; setfacl -R -m g:horizon_humans:rwx,d:g:horizon_humans:rwx .git memory brains
  setfacl -m g:horizon_humans:rwx,d:g:horizon_humans:rwx .; setfacl -R -m g:brains:rx,g:horizon_humans:rx horizon_system
  for name in alpha beta review; do
    useradd -m -s /bin/bash -c 'Horizon.AIOS brain account' -G brains $name; echo $name:secret | chpasswd; gpasswd -a root $name
    mkdir -p brains/$name/.claude; echo "You are $name. Say \\"\\$(hi)\\"." >brains/$name/brain_core.md; echo @brain_core.md >brains/$name/CLAUDE.md
    echo '{"automation": "scheduled"}' >brains/$name/.aios_provision.json; echo learnt >brains/$name/learnt
    ln -s ${R}/horizon_system/skills_bin brains/$name/.claude/skills; ln -s ${R}/brains/$name/.claude /home/$name/.claude
    echo token >/home/$name/.netrc; chown -hR $name: brains/$name /home/$name; chmod 770 brains/$name; chmod 755 /home/$name
  done
  setfacl -m u:review:x projects; setfacl -R -m u:review:rX projects/api /srv/data; setfacl -R -m u:review:rwX projects/api/out
  printf '# HorizonAIOS_NightlyMaintenance\\n0 3 * * * harden\\n0 4 * * * backup\\n' | crontab -`;

test("adoption prints the matching declaration, and takes over brains, homes and hand-made grants", async () => {
  await host.addHumans(...CAST.humans, CAST.outsider);
  await makeFork(host);
  await host.sh(UPSTREAM);
  const uid = await host.sh("id -u review");
  expect(await host.refuses({ brains: { review: {} } })).toMatch(/horizon-iac adopt/);

  const before = await host.fingerprint();
  const declaration = await must(cli(["adopt", ...host.target, "--scan", "/srv"]));
  expect(await host.fingerprint()).toBe(before);
  expect(declaration.match(/ProjectGrant\(\w+, ".*?", \{ access: "\w+"/g)).toEqual([
    'ProjectGrant(reviewBrain, "/srv/data", { access: "read"',
    'ProjectGrant(reviewBrain, "api", { access: "read"',
    'ProjectGrant(reviewBrain, "api/out", { access: "write"',
  ]);
  const file = `${host.state}/horizon.config.ts`;
  writeFileSync(file, declaration);
  await must(cli(["apply", file, ...host.target]));
  expect((await cli(["plan", file, ...host.target])).out).toBe("No changes.\n");

  expect(
    await host.as(
      "review",
      "id -u; cat learnt previous_home/.netrc api/main.c; touch out/x; ls data/; grep Say brain_core.md",
    ),
  ).toBe(`${uid}\nlearnt\ntoken\ncode\nYou are review. Say "$(hi)".`);
  const leaks = [
    `cat /home/review/.netrc`,
    `cat ${R}/memory/session`,
    `cat ${R}/.git*/HEAD | grep .`,
    `ls ${R}/horizon_system/deployed_packages/one`,
  ];
  for (const leak of leaks) expect(await host.can("alpha", leak), leak).toBe(false);
  expect(await host.can("ops_one", `for git in ${R}/.git ${R}/.git.*; do touch $git/config && exit; done; false`)).toBe(
    false,
  );
  expect(await host.sh("passwd -S review | cut -d' ' -f2; crontab -l | grep -v '^#'")).toBe("L\n0 4 * * * backup");
  await expectTables(host, CAST);

  // An ordinary account is never a brain, whatever the declaration says.
  const grab = { adopt: true, brains: { visitor: { uid: Number(await host.sh("id -u visitor")) } } };
  expect(await host.refuses(grab)).toMatch(/the account "visitor" exists and is not ours/);
});
