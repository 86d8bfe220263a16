import * as pulumi from "@pulumi/pulumi";
import { loadInstall } from "horizon-iac";
import { HorizonFleet } from "horizon-iac/pulumi";

const config = new pulumi.Config();

// With no key in `connection`, your SSH agent and configuration are used, as in the CI templates.
const fleet = new HorizonFleet("fleet", {
  install: loadInstall("horizon.yaml"),
  inventory: config.get("inventory") ?? "inventory.yaml",
  batchSize: config.getNumber("batchSize"),
  connection: { privateKey: config.getSecret("privateKey"), waitSeconds: config.getNumber("waitSeconds") },
});

export const report = fleet.report;
