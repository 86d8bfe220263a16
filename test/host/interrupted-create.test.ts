import { expect, test } from "vitest";
import { killAtEachStep } from "../support/interrupt";
import { R, SYS } from "../support/lab-host";
import { useHost } from "../support/use-host";

const host = useHost();

test("a first apply, killed at each step", async () => {
  await host.addHumans("ops_one", "visitor");
  const steps = await killAtEachStep(host, {
    to: { humans: ["ops_one"], brains: { alpha: { grants: { api: "write", "/srv/data": "read" } } } },
    prepare: () => host.sh("mkdir -m 700 /srv/data; echo data >/srv/data/work-0"),
    neverAllowed: [
      [
        "alpha",
        `ls ${R} || ls ${R}/brains || ls ${SYS}/sbin || ls ${R}/projects/ops_one || touch /srv/data/x || rm ${R}/brains/alpha/CLAUDE.md`,
      ],
      ["ops_one", `ls ${SYS}/logs || touch ${SYS}/bin/x || ls ${R}/projects/api || ls ${R}/brains/.horizon_aios`],
      ["visitor", `ls ${R} || cd ${R}/brains || ls /srv/data`],
    ],
  });
  expect(steps).toBeGreaterThan(50);
});
