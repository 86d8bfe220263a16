import { expect, test } from "vitest";
import { R } from "../../support/lab-host";
import { must } from "../../support/shell";
import { declaration, lab, sh, synth } from "./lab";

test.concurrent("the whole install runs in one pod, in a baseline namespace", async () => {
  await synth(
    { brains: { one: {}, two: {} }, projects: declaration().projects },
    "whole",
    "--layout",
    "shared",
    "--namespace",
    "whole",
  );
  await lab.sh("kubectl apply -f whole");
  await lab.ready("whole");
  expect(await lab.verify("whole.config.ts", "--namespace", "whole")).toEqual({
    status: 0,
    problems: [],
    accounts: ["nobody", "one", "two"],
  });
  const shell = (script) => lab.cli("shell", "one", "--namespace", "whole", "--", ...sh(script));
  expect(await must(shell("whoami; touch work"))).toBe("one");
  expect((await shell(`ls ${R}/brains/two`)).status).not.toBe(0);

  await synth({ brains: { one: {} } }, "whole", "--layout", "shared", "--namespace", "whole");
  await lab.sh("kubectl apply -f whole");
  await lab.until("kubectl -n whole logs horizon-aios-admin-0 2>&1 | grep -q 'built from another declaration'");
  await lab.sh("kubectl -n whole delete statefulset --all");
});
