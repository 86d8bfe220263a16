import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HorizonError } from "../../lib";
import { ancestorsOf } from "../../lib/core/paths";
import { uidOf } from "../../lib/features/access/accounts";
import { aclEntries, plain, rightsUnder, ROOT, samePermissions } from "../../lib/targets/access/permissions";
import { heldBy, proofActors } from "../../lib/targets/host/proof/actors";
import { Cohorts } from "../../lib/targets/host/proof/cohorts";
import { Expectations } from "../../lib/targets/host/proof/expectations";
import { applyPatch } from "../../lib/targets/host/state/acl-patch";
import { declarationInputs, modelFromInputs as modelOfInputs } from "../../providers/binding/inputs";
import { modelOf } from "../support/declare";
import { SimulatedHost } from "../support/simulated-host";

const SEED = Number(process.env.SEED ?? 20261);
const RUNS = Number(process.env.RUNS ?? 100);
const HUMANS = ["jo", "sam"];
const BRAINS = ["alpha", "beta", "gamma"];
const PATHS = ["api", "api/src", "web", "jo/site", "shared/drop", "/srv/data", "/srv/data/sub"];
const FOLDERS = ["/opt", "/etc", "/srv", "/srv/data", "/srv/data/sub"];

const some = (keys, value) => fc.dictionary(fc.constantFrom(...keys), value, { noNullPrototype: true });
const compiles = (spec) => {
  try {
    return Boolean(modelOf(spec));
  } catch (error) {
    if (error instanceof HorizonError) return false;
    throw error;
  }
};
const audit = { name: "audit", principal: "user:sam", rights: "read-exec", recursive: true };
const job = fc
  .constantFrom({}, { schedule: "@daily" }, { daemon: false })
  .map((props) => ({ command: ["true"], ...props }));
const spec = fc
  .record({
    humans: fc.subarray(HUMANS),
    monitor: fc.record({ enabled: fc.boolean() }),
    sealedWorkspaces: fc.boolean(),
    driftCheck: fc.constantFrom(undefined, { action: "report" }, { action: "repair", at: "04:00" }),
    posture: fc
      .subarray(["memory", "brains", "/srv/data"], { maxLength: 1 })
      .map((paths) => ({ rules: paths.map((path) => ({ ...audit, path })) })),
    projects: some(["api", "web"], fc.record({ owner: fc.constantFrom(undefined, "root", ...HUMANS) })),
    brains: some(
      BRAINS,
      fc.record({
        role: fc.constantFrom("One.", "Two."),
        grants: some(PATHS, fc.constantFrom("read", "write")),
        automation: fc.constant("daemon"),
        jobs: some(["one", "two"], job),
      }),
    ),
  })
  .filter(compiles);

const id = fc.constantFrom(0, 1001, 1002, 4242, ...BRAINS.map(uidOf));
const rights = fc.integer({ min: 0, max: 7 });
const who = fc.oneof(
  id.map((one) => `u:${one}`),
  fc.constantFrom("g:2147000001", "g:2147000002", "g:4242"),
);
const acl = fc
  .record({
    owner: rights,
    group: rights,
    other: rights,
    mask: rights,
    named: fc.array(fc.tuple(who, rights), { maxLength: 3 }),
  })
  .map(({ named, mask, ...base }) => ({ ...base, named: new Map(named), mask: named.length > 0 ? mask : undefined }));
const inode = fc
  .record({
    type: fc.constantFrom("file", "folder"),
    uid: id,
    gid: id,
    special: rights,
    access: acl,
    defaults: fc.option(acl, { nil: undefined }),
    links: fc.constantFrom(1, 1, 1, 2),
  })
  .map((one) => ({ ...one, defaults: one.type === "folder" ? one.defaults : undefined }));
const damage = fc.record({
  kind: fc.constantFrom("permissions", "permissions", "add", "remove", "link", "edit", "account", "member"),
  pick: fc.nat(),
  inode,
});

function inflict(host: SimulatedHost, { kind, pick, inode }) {
  // The ledger's own folders are checked, not repaired.
  const paths = [...host.inodes.keys()].filter(
    (path) => /^\/(opt\/aios\/|etc\/horizon_aios\/|srv\/data)/.test(path) && !/^\/opt\/aios\/brains($|\/\.)/.test(path),
  );
  const path = paths[pick % paths.length];
  const found = host.inodes.get(path);
  const brain = BRAINS[pick % BRAINS.length];
  const movable = !FOLDERS.includes(path) && !path.endsWith("/memory");
  if (kind === "permissions" && found.type !== "link") {
    host.put(path, {
      ...found,
      ...inode,
      type: found.type,
      defaults: found.type === "folder" ? inode.defaults : undefined,
    });
  }
  if (kind === "add" && found.type === "folder") host.put(`${path}/made-${pick}`, inode);
  if ((kind === "remove" || kind === "link") && movable) host.removeTree(path);
  if (kind === "link" && movable) host.put(path, { ...plain(ROOT, 0o777), type: "link", digest: "elsewhere" });
  if (kind === "edit" && found.type === "file")
    host.put(path, { ...found, digest: "edited", content: Buffer.from("edited") });
  if (kind === "account" && host.users.has(brain)) {
    if (pick % 2) host.users.delete(brain);
    else Object.assign(host.users.get(brain), { shell: "/bin/sh", locked: false, gid: 0 });
  }
  if (kind === "member")
    [...host.groups.values()]
      .at(-(pick % host.groups.size))
      ?.members.push([...host.users.keys()].at(-(pick % host.users.size)));
}

const history = fc.array(fc.record({ spec, steps: fc.oneof(fc.constant(Infinity), fc.nat(150)) }), { maxLength: 3 });
const summaries = ({ actions }) => actions.map(({ summary }) => summary);

test("a plan applied to any state leaves an empty plan", () => {
  fc.assert(
    fc.property(history, fc.array(damage, { maxLength: 12 }), spec, (earlier, damages, last) => {
      const host = new SimulatedHost(HUMANS, FOLDERS);
      for (const { spec, steps } of earlier) host.apply(modelOf(spec), { steps });
      for (const one of damages) inflict(host, one);
      try {
        host.plan(modelOf(last));
      } catch (error) {
        // A link where a new grant points is refused, and that is the only refusal here.
        expect(error.message).toMatch(/follows no link/);
        return;
      }
      host.apply(modelOf(last));
      expect(summaries(host.plan(modelOf(last)))).toEqual([]);
    }),
    { seed: SEED, numRuns: RUNS },
  );
});

test("the accounts of a cohort have the same probes, and the kernel would answer them alike", () => {
  const crowd = { delta: {}, epsilon: { grants: { web: "read" } }, zeta: { grants: { web: "read" } } };
  let shared = 0;
  fc.assert(
    fc.property(spec, fc.array(damage, { maxLength: 30 }), (declared, damages) => {
      const model = modelOf({ ...declared, brains: { ...declared.brains, ...crowd } });
      const host = new SimulatedHost(HUMANS, FOLDERS);
      host.apply(model);
      const { desired } = host.plan(model);
      for (const one of damages) inflict(host, one);
      for (const user of host.users.values())
        user.groups = [...host.groups.values()]
          .filter(({ members }) => members.includes(user.name))
          .map(({ gid }) => gid);

      const stat = (path) => host.inodes.get(path);
      const privateEntries = [...host.inodes]
        .filter(([path]) => path.includes("/made-") && desired.regions.get(posix.dirname(path))?.children)
        .map(([path, stat]) => ({ path: Buffer.from(path), stat }));
      const [actors, expectations] = [proofActors(desired, host), new Expectations(desired, { stat, privateEntries })];
      const cohorts = new Cohorts(actors, expectations, (path) => stat(`${path}`));
      const rights = (path, actor) =>
        stat(path) && [rightsUnder(stat(path), heldBy(actor)), stat(path).uid === actor.uid];
      for (const { path, probesFor } of expectations.targets) {
        const all = cohorts.at(path).map(({ pool, has, size }) => ({ members: pool.filter(has), size }));
        expect(all.flatMap(({ members }) => members.map(({ name }) => name)).sort()).toEqual(
          actors.map(({ name }) => name).sort(),
        );
        for (const { members, size } of all.filter(({ members }) => members.length > 1)) {
          const views = members.map((actor) => [
            probesFor(actor),
            [...ancestorsOf(`${path}`), `${path}`].map((one) => rights(one, actor)),
          ]);
          expect([members.length, new Set(views.map((view) => JSON.stringify(view))).size], `${path}`).toEqual([
            size,
            1,
          ]);
          shared++;
        }
      }
    }),
    { seed: SEED, numRuns: RUNS / 2 },
  );
  expect(shared).toBeGreaterThan(RUNS);
});

test("after any history, destroy leaves no brain an account, an entry or a file outside the archive", () => {
  fc.assert(
    fc.property(history, spec, (earlier, last) => {
      const host = new SimulatedHost(HUMANS, FOLDERS);
      for (const { spec, steps } of [{ spec: last }, ...earlier]) host.apply(modelOf(spec), { steps });
      host.apply(modelOf(last), { destroy: true });
      expect(summaries(host.plan(modelOf(last), true))).toEqual([]);
      expect([...host.users.keys(), ...host.groups.keys()]).toEqual(["root", ...HUMANS, "root", ...HUMANS]);
      expect([...host.units.values()].filter(({ enabled, active }) => enabled || active)).toEqual([]);
      const traces = [...host.inodes].filter(
        ([path, inode]) =>
          !path.includes("/archive/") &&
          BRAINS.some((name) => `${inode.uid} ${aclEntries(inode)}`.includes(`${uidOf(name)}`)),
      );
      expect(traces.map(([path]) => path)).toEqual([]);
    }),
    { seed: SEED, numRuns: RUNS },
  );
});

test("the order of declarations does not matter, nor does a trip through Pulumi's state", () => {
  const reversed = (value) => {
    if (Array.isArray(value)) return [...value].reverse();
    return typeof value === "object"
      ? Object.fromEntries(
          Object.entries(value)
            .reverse()
            .map(([key, one]) => [key, reversed(one)]),
        )
      : value;
  };
  fc.assert(
    fc.property(spec, (declared) => {
      const [one, other] = [modelOf(declared), modelOf(reversed(declared))];
      const stored = modelOfInputs("Test", reversed(JSON.parse(JSON.stringify(declarationInputs(one)))));
      expect(JSON.stringify(other)).toBe(JSON.stringify(one));
      expect(JSON.stringify(stored)).toBe(JSON.stringify(one));
      const [first, second] = [one, other].map((model) => new SimulatedHost(HUMANS, FOLDERS).plan(model));
      expect(summaries(second)).toEqual(summaries(first));
    }),
    { seed: SEED, numRuns: RUNS },
  );
});

test("an ACL patch is idempotent, and widens no entry but its own", () => {
  const brains = new Set(BRAINS.map((name) => `u:${uidOf(name)}`));
  const patch = fc
    .record({
      entries: fc.array(fc.tuple(fc.constantFrom(...brains), fc.constantFrom(5, 7)), { maxLength: 2 }),
      exclusive: fc.boolean(),
      forcesOwner: fc.boolean(),
      hidden: fc.boolean(),
      opens: fc.constantFrom("always", "once", "public"),
    })
    .map(({ entries, ...rest }) => ({
      ...rest,
      access: new Map(entries),
      defaults: new Map(entries),
      revoked: new Set(),
      tolerated: new Set(),
      brains,
      writers: new Set(),
      newOwner: ROOT,
      formerOwners: [],
    }));
  const effective = ({ access }, one) =>
    (one === "group" ? access.group : (access.named.get(one) ?? 0)) & (access.mask ?? 7);
  fc.assert(
    fc.property(inode, patch, (before, patch) => {
      const after = { ...before, ...applyPatch(before, patch) };
      expect(samePermissions(applyPatch(after, patch), after)).toBe(true);
      expect(after.access.other & ~before.access.other).toBe(0);
      for (const one of ["group", ...after.access.named.keys()].filter((one) => !patch.access.has(one))) {
        expect(effective(after, one) & ~effective(before, one), one).toBe(0);
      }
    }),
    { seed: SEED, numRuns: 30 * RUNS },
  );
});
