import * as compute from "@pulumi/gcp/compute";
import * as pulumi from "@pulumi/pulumi";
import { BootData, HorizonHost } from "horizon-iac/pulumi";
import aios from "./horizon.config";

const DEVICE = "horizon-aios-brains";

const config = new pulumi.Config();
const sshFrom = BootData.sshRanges(config, "sshFrom");
const zone = new pulumi.Config("gcp").require("zone");
const region = zone.replace(/-[a-z]$/, "");

const network = new compute.Network("horizon-aios", { autoCreateSubnetworks: false });
const subnet = new compute.Subnetwork("horizon-aios", { network: network.id, region, ipCidrRange: "10.80.0.0/24" });
const firewall = new compute.Firewall("horizon-aios", {
  network: network.id,
  allows: [{ protocol: "tcp", ports: ["22"] }],
  sourceRanges: sshFrom,
});
const ip = new compute.Address("horizon-aios", { region });

// Google encrypts every disk.
const disk = new compute.Disk(
  "horizon-aios-brains",
  { zone, type: "pd-balanced", size: config.getNumber("diskGb") ?? 50 },
  { retainOnDelete: true },
);

const boot = new BootData("horizon-aios", { install: aios, disk: `/dev/disk/by-id/google-${DEVICE}` });

const vm = new compute.Instance(
  "horizon-aios",
  {
    zone,
    machineType: config.get("size") ?? "e2-medium",
    allowStoppingForUpdate: true,
    // Google's Debian images have no cloud-init.
    bootDisk: { initializeParams: { image: "ubuntu-os-cloud/ubuntu-2404-lts-amd64", size: 20 } },
    attachedDisks: [{ source: disk.selfLink, deviceName: DEVICE }],
    networkInterfaces: [{ subnetwork: subnet.id, accessConfigs: [{ natIp: ip.address }] }],
    metadata: { "user-data": boot.userData, "block-project-ssh-keys": "TRUE" },
  },
  // Only a new VM takes a newer image or boot data. The old one must first let go of the disk.
  { ignoreChanges: ["bootDisk.initializeParams.image", 'metadata["user-data"]'], deleteBeforeReplace: true },
);

const host = new HorizonHost(
  "host",
  { install: aios, ...boot.access({ host: ip.address, machine: vm.instanceId }) },
  // The accounts end with the VM, so destroy need not reach it.
  { dependsOn: firewall, retainOnDelete: true },
);

export const brains = host.brains;
export const address = ip.address;
export const diskId = disk.id;
export const { hostKey, loginKey } = boot;
