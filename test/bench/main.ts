import { LabHost } from "../support/lab-host";
import { containers } from "./containers";
import { converge } from "./converge";
import { fleet } from "./fleet";
import { gateway } from "./gateway";
import { largeGrant } from "./large-grant";
import { monitor } from "./monitor";

const BENCHMARKS = { converge, fleet, "large-grant": largeGrant, monitor, gateway, containers };

async function main(names: string[]) {
  for (const name of names.length > 0 ? names : Object.keys(BENCHMARKS)) {
    if (!(name in BENCHMARKS)) throw new Error(`The benchmarks are ${Object.keys(BENCHMARKS).join(", ")}.`);
    const host = await new LabHost().boot();
    try {
      await BENCHMARKS[name](host);
    } finally {
      await host.stop();
    }
  }
}

void main(process.argv.slice(2));
