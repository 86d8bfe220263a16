import * as pulumi from "@pulumi/pulumi";
import { HorizonHost } from "horizon-iac/pulumi";
import aios from "./horizon.config";

const config = new pulumi.Config();

const host = new HorizonHost("host", {
  install: aios,
  connection: {
    host: config.require("host"),
    port: config.getNumber("port"),
    user: config.get("user") ?? "root",
    hostKey: config.require("hostKey"),
    // Without it, your SSH agent and configuration are used.
    privateKey: config.getSecret("privateKey"),
  },
});

export const brains = host.brains;
