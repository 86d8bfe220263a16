import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { join } from "shlex";
import type { BrainModel, Model } from "../../model/model";
import { ADMIN_ID } from "../../model/uid";
import { destinationsOf } from "../../network/brain-network";
import { BRAND } from "../../posture/layout";
import { KIT } from "../../workspace/kit-paths";
import type { Requirement } from "../../workspace/programs";
import { packagesOf, programsOf } from "../../workspace/software";
import { type Artifact, textArtifact } from "../artifact";
import { networkParams, relaysOf } from "../container/companion";
import { IMAGE } from "../container/image-paths";
import { brainLayerOf, encodeFiles } from "../container/layer";
import { HOST } from "../host/host-paths";
import { baseRequirements, GIT_REQUIREMENT, installMissing, needLine } from "../host/render/packages";
import { loginProfile } from "../host/render/profile";
import { packageScript, programScript } from "../host/render/software";
import type { LayerFile } from "../../workspace/base-layer";
import { hostScript } from "../host/host-script";
import { START_SECONDS } from "./topology";

export const DEFAULT_BASE_IMAGE = "debian:12-slim";

export interface ImageInputs {
  /** The whole declaration, and the part of it that this target runs. */
  readonly whole: Model;
  readonly model: Model;
  /** The files of the install's `source`. */
  readonly fork: readonly LayerFile[];
  readonly baseImage: string;
}

const HEADER = `# ${BRAND}. Written by horizon-iac.`;

/** As a container's first process the shell reaps orphans, which Node does not. */
const COMMAND = `#!/bin/sh
${HEADER} Run it with --help.
[ $$ = 1 ] || exec node ${IMAGE.program} "$@"
exec 3<&0
node ${IMAGE.program} "$@" <&3 3<&- &
child=$!
trap 'kill $child; wait $child; exit' TERM INT
wait $child
`;

const SQUID: Requirement = ["squid", "squid", "squid"];
const HAPROXY: Requirement = ["haproxy", "haproxy ca-certificates", "haproxy ca-certificates"];

/** For a gateway or a relay. A param may hold an address. */
const needsHaproxy = (brain: BrainModel): boolean =>
  brain.apis.length + networkParams(brain).length + relaysOf(brain, destinationsOf(brain, {}, [])).size > 0;

function packagesScript(whole: Model): string {
  const { projects, brains } = whole;
  const packages = packagesOf(whole);
  const steps = [
    ...(packages.length > 0
      ? [`dpkg --status ${packages.join(" ")} >/dev/null 2>&1 && exit\n${packageScript(packages)}`]
      : []),
    ...programsOf(whole).map(programScript),
  ];
  const requirements = [
    ...baseRequirements(
      projects.filter(({ git }) => git !== undefined),
      false,
    ),
    ...(brains.some(({ egress }) => egress) ? [SQUID] : []),
    ...(brains.some(needsHaproxy) ? [HAPROXY] : []),
  ];
  return `#!/bin/sh
${HEADER} A base image that has it all needs no network.
set -eu
${installMissing(requirements, `# Brains want git, but it is no reason to need a network.\n  ${needLine(GIT_REQUIREMENT)}`)}
${steps.map((step) => `(\n${step})\n`).join("")}rm -rf /var/lib/apt/lists/* /var/cache/dnf /root/.npm
node -e 'process.exit(parseInt(process.versions.node) < 18 ? 1 : 0)' ||
  stop "the base image's Node is too old. Fix: use an image with Node 18 or later."
`;
}

/** No text of the declaration enters it: that is all in the files that it copies. */
function dockerfile(baseImage: string): string {
  const open = [IMAGE.program, IMAGE.brainLayer, HOST.profile];
  return `${HEADER}
ARG BASE_IMAGE=${baseImage}

FROM \${BASE_IMAGE} AS base
USER root
LABEL org.opencontainers.image.vendor="${BRAND}"
COPY base/packages.sh /tmp/packages.sh
RUN sh /tmp/packages.sh && rm /tmp/packages.sh
COPY base/container.js base/brain-layer.json ${IMAGE.programs}/
COPY base/horizon-aios ${IMAGE.command}
COPY base/profile.sh ${HOST.profile}
RUN ${join(["chmod", "644", ...open])} && chmod 755 ${IMAGE.programs} ${IMAGE.command}
WORKDIR /

# Holds the declaration and the whole base layer. Accounts and ACLs are made when it starts.
FROM base AS admin
RUN install -d -m 750 -g ${ADMIN_ID} ${IMAGE.admin} && install -d -m 700 ${IMAGE.run}
COPY admin/ ${IMAGE.admin}/
RUN chown -R 0:${ADMIN_ID} ${IMAGE.admin} && chmod -R u=rwX,g=rX,o= ${IMAGE.admin}
HEALTHCHECK --interval=5s --start-period=${START_SECONDS}s CMD ["test", "-e", "${IMAGE.adminReady}"]
ENTRYPOINT ["${IMAGE.command}", "serve", "--"]
CMD []

# The same for every brain, and for every roster. It holds only what brains may read.
FROM base AS brain
RUN ["${IMAGE.command}", "unpack"]
ENV PATH=${IMAGE.kit}/${KIT.bin}:$PATH
USER 65534:65534
HEALTHCHECK --interval=5s --start-period=1m CMD ["test", "-e", "${IMAGE.brainReady}"]
ENTRYPOINT []
CMD ["${IMAGE.command}", "serve"]
`;
}

/** The same bytes for the same declaration and version. */
export function buildContext({ whole, model, fork, baseImage }: ImageInputs): Artifact[] {
  const inImage = (path: string, content: string): Artifact => textArtifact(`admin/${posix.basename(path)}`, content);
  return [
    textArtifact("Dockerfile", dockerfile(baseImage)),
    textArtifact(".dockerignore", `${HEADER}\n*\n!base\n!admin\n`),
    textArtifact("base/packages.sh", packagesScript(whole)),
    textArtifact("base/container.js", readFileSync(require.resolve("#container"), "utf8")),
    textArtifact("base/brain-layer.json", `${JSON.stringify(brainLayerOf(model, fork), null, 1)}\n`),
    textArtifact("base/horizon-aios", COMMAND),
    textArtifact("base/profile.sh", loginProfile(whole)),
    inImage(IMAGE.layer, encodeFiles(fork)),
    inImage(IMAGE.declaration, `${JSON.stringify(model)}\n`),
    inImage(IMAGE.script, hostScript(model)),
  ];
}
