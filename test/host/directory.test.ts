import { beforeAll, beforeEach, expect, test } from "vitest";
import { R, STATE } from "../support/lab-host";
import { useHost } from "../support/use-host";
import { expectTables } from "../support/tables";

const host = useHost();
const BASE = "dc=example,dc=com";
const user = (name: string, uid: number) =>
  `dn: uid=${name},${BASE}\nobjectClass: account\nobjectClass: posixAccount\nuid: ${name}\ncn: ${name}\nuidNumber: ${uid}\ngidNumber: 70000\nhomeDirectory: /tmp\nloginShell: /bin/bash\n`;
const group = (name: string, gid: number, ...members: string[]) =>
  `dn: cn=${name},${BASE}\nobjectClass: posixGroup\ncn: ${name}\ngidNumber: ${gid}\n${members.map((one) => `memberUid: ${one}\n`).join("")}`;
const directory = () => host.sh("slapcat -f /etc/ldap/test.conf | sha256sum");
let unchanged;

beforeAll(async () => {
  await host.addHumans("ops_local", "visitor");
  host.write(
    "/etc/ldap/test.conf",
    ["core", "cosine", "nis"].map((name) => `include /etc/ldap/schema/${name}.schema\n`).join("") +
      `modulepath /usr/lib/ldap\nmoduleload back_mdb\ndatabase mdb\nsuffix ${BASE}\ndirectory /var/lib/test-ldap\n`,
  );
  // Everybody shares one primary group, as in most directories.
  const entries = [
    `dn: ${BASE}\nobjectClass: domain\ndc: example\n`,
    ...[user("dir_brain", 71001), user("dir_peer", 71002), user("jo.doe", 71003), user("sam.roe", 71004)],
    ...[
      group("everyone", 70000),
      group("aios-brains", 70001, "dir_brain", "dir_peer"),
      group("aios-ops", 70002, "jo.doe", "sam.roe"),
    ],
  ];
  await host.sh(
    `mkdir /var/lib/test-ldap; slapadd -f /etc/ldap/test.conf
    systemd-run --quiet -p Type=forking slapd -f /etc/ldap/test.conf -h ldap://127.0.0.1
    printf 'uid nslcd\\ngid nslcd\\nuri ldap://127.0.0.1\\nbase ${BASE}\\n' >/etc/nslcd.conf; systemctl restart nslcd
    sed -i -E 's/^(passwd|group):.*/& ldap/' /etc/nsswitch.conf
    timeout 20 sh -c 'until getent passwd jo.doe; do sleep 0.2; done'`,
    entries.join("\n"),
  );
  unchanged = await directory();
});
beforeEach(() => host.reset());

const fromDirectory = { directoryAccount: { groups: ["aios-brains"] } };

test("a brain and a human from LDAP pass the table test beside local ones, and outlive their removal", async () => {
  const spec = { humans: ["jo.doe", "ops_local"], brains: { dir_brain: fromDirectory, alpha: {} } };
  await host.apply(spec);
  await expectTables(host, { brains: ["dir_brain", "alpha"], humans: ["jo.doe", "ops_local"], outsider: "sam.roe" });

  await host.apply({ ...spec, brains: { dir_brain: { ...fromDirectory, grants: { api: "write" } } } });
  await host.as("dir_brain", "cd $BRAIN_HOME/api; git init -q; git status; touch file");
  await host.apply({});
  expect(await host.can("dir_brain", `ls ${R}/projects/api`)).toBe(false);
  expect(await host.sh(`id -Gn dir_brain; ls ${STATE}/archive/dir_brain/notes/by-brain | wc -l`)).toBe(
    "everyone aios-brains\n1",
  );
  expect(await directory()).toBe(unchanged);
});

test("both groups may come from the directory", async () => {
  await host.apply({
    humans: ["jo.doe", "sam.roe"],
    directoryGroups: { brains: "aios-brains", humans: "aios-ops" },
    brains: { dir_brain: { directoryAccount: {} }, dir_peer: { directoryAccount: {} } },
  });
  await expectTables(host, { brains: ["dir_brain", "dir_peer"], humans: ["jo.doe", "sam.roe"], outsider: "visitor" });
  expect(await host.sh("grep -cE '^(brains|horizon_humans):' /etc/group || true")).toBe("0");
});

test("a directory's name is a clash unless declared as such, and its undeclared groups are findings", async () => {
  expect(await host.refuses({ brains: { dir_brain: {} } })).toMatch(/the account "dir_brain" exists and is not ours/);
  expect(await host.refuses({ brains: { visitor: { directoryAccount: {} } } })).toMatch(/is a local one/);
  expect(await host.refuses({ humans: ["ops_local"], directoryGroups: { humans: "aios-ops" } })).toMatch(
    /is not in "aios-ops"/,
  );
  const { proof } = await host.run({ brains: { dir_brain: { directoryAccount: {} } } }, "apply");
  expect(proof.findings).toMatchObject([
    { who: "dir_brain", access: expect.stringMatching(/^group (aios-brains|70001)/) },
  ]);
});
