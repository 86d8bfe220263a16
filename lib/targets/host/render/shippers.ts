import { BRAND, LOG_STREAMS, logFolder } from "../../../posture/layout";
import { HOST } from "../host-paths";

const PATTERNS = LOG_STREAMS.map((stream) => `${logFolder(HOST.logs, stream)}/${stream}_*.log`);
const HEADER = `# ${BRAND} audit records. Written by horizon-iac. Add an output of your own.`;

/** By file name, an input for each common log shipper. */
export function shipperConfigs(): Record<string, string> {
  const paths = JSON.stringify(PATTERNS);
  return {
    "filebeat.yml": `${HEADER}
- type: filestream
  id: horizon-aios
  paths: ${paths}
  # The records' own "source" and "event" are text, and would clash with the objects of those names in ECS.
  parsers:
    - ndjson: { target: horizon_aios, add_error_key: true }
  # A day's file may be shorter than the default fingerprint.
  prospector.scanner.fingerprint.length: 256
`,
    "fluent-bit.conf": `${HEADER}
[INPUT]
    Name tail
    Tag horizon_aios
    Path ${PATTERNS.join(",")}
    Read_from_Head On
    Parser json
    DB /var/lib/horizon_aios_fluent_bit.db
`,
    "rsyslog.conf": `${HEADER} Its ruleset is "horizon_aios".
module(load="imfile")
${PATTERNS.map((path) => `input(type="imfile" file="${path}" tag="horizon_aios.audit" ruleset="horizon_aios")\n`).join("")}`,
    "splunk-inputs.conf": `${HEADER}\n${PATTERNS.map((path) => `[monitor://${path}]\nsourcetype = _json\n`).join("\n")}`,
    "vector.yaml": `${HEADER} Its input is "horizon_aios".
sources:
  horizon_aios_files:
    type: file
    include: ${paths}
    read_from: beginning
transforms:
  horizon_aios:
    type: remap
    inputs: [horizon_aios_files]
    source: . = parse_json!(.message)
`,
  };
}

/** Successful and refused opens under the root, by each brain. The monitor itself sees only changes. */
export function auditRules(root: string, uids: readonly number[]): string {
  const rules = uids.map((uid) => `-a always,exit -F dir=${root} -F perm=r -F uid=${uid} -k horizon_aios_read\n`);
  return `## ${BRAND}: what brains read. Written by horizon-iac.\n${rules.join("")}`;
}
