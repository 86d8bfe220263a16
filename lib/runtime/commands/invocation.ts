import { parseArgs } from "node:util";
import { type Fault, label, refuse, refuseAny } from "../../model/faults";
import { paramNames, secretNames, type Model, type Values } from "../../model/model";
import { parse } from "../../model/parse";
import { HOST } from "../../targets/host/host-paths";
import { LARGEST_VALUE, readValueFile, valueMap } from "../../files/value-file";
import { readPath } from "../system/descriptors";

export const USAGE = `Usage: horizon_aios_provision.sh COMMAND [OPTIONS]

  plan             List what differs from the declaration
  apply            Make the host match it, then verify
  verify           Try each allowed and each denied access as each account
  destroy          Retire every brain and remove the accounts; their work is kept
  adopt            Print the declaration of an install that Horizon AIOS made
  export BRAIN     Write a brain's work to standard output, as a .tar.gz
  import BRAIN     Read such a file from standard input into the brain's workspace
  audit            Filter and summarise the audit records, or check them with --verify
  nightly, prune   What the drift timer and the retention timer run

For a brain's operators too, as horizon-aios COMMAND:
  status                     Show the brains, their jobs and the monitor
  run BRAIN JOB              Run a job now, and wait for it
  logs BRAIN [JOB]           Show its output; --lines N
  watch BRAIN TASK           Follow a long task until it ends
  approve BRAIN TASK         Let it go on past its gate
  cancel BRAIN TASK          End it for good
  shell BRAIN [-- COMMAND]   Open a shell as the brain, with its secrets
  harness BRAIN [-- ARGS]    Open its harness

  --json           Print the result as JSON
  --params FILE    A JSON object of name to value
  --secrets FILE   The same, for secrets
  --reuse-values   Take missing params and secrets from the last apply
  --take-over      Replace the install or stack that owns this host
  --no-verify      Leave the proof out of an apply
  --scan PATH      Let adopt look for grants there too; may be repeated
  --since, --until, --event, --path, --brain, --run, --others
                   The filters of audit
  --denied         Let audit list the hosts that brains were refused

Exit status: 0 clean, 2 changes pending or a rule violated, 1 error.
`;

/** None of these may make root read or write anything of the caller's choosing. */
const OPERATOR_OPTIONS = { json: { type: "boolean" }, lines: { type: "string" } } as const;

const OPTIONS = {
  ...OPERATOR_OPTIONS,
  since: { type: "string" },
  until: { type: "string" },
  event: { type: "string" },
  path: { type: "string" },
  brain: { type: "string" },
  run: { type: "string" },
  others: { type: "boolean" },
  denied: { type: "boolean" },
  verify: { type: "boolean" },
  params: { type: "string" },
  secrets: { type: "string" },
  "reuse-values": { type: "boolean" },
  "take-over": { type: "boolean" },
  "no-verify": { type: "boolean" },
  scan: { type: "string", multiple: true },
  // For engines: standard input holds {params, secrets}; the next two say who is calling.
  "values-on-stdin": { type: "boolean" },
  stack: { type: "string" },
  claim: { type: "string" },
  "answered-drift": { type: "string" },
} as const;

export type Options = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

export interface Invocation {
  readonly command: string;
  readonly operands: readonly string[];
  readonly options: Options;
  /** It came through `operate`, the one word that sudo lets operators begin with. */
  readonly asOperator: boolean;
  readonly model: Model;
  /** The runtime's own source. */
  readonly program: string;
}

export function misuse(problem: string): never {
  return refuse({ construct: "Host script", field: "arguments", problem, fix: "see --help" });
}

export function parseInvocation(program: string, model: Model, args: string[]): Invocation {
  try {
    const asOperator = args[0] === "operate";
    const options = (asOperator ? OPERATOR_OPTIONS : OPTIONS) as typeof OPTIONS;
    const { values, positionals } = parseArgs({
      args: args.slice(Number(asOperator)),
      options,
      allowPositionals: true,
    });
    return {
      command: positionals[0] ?? "",
      operands: positionals.slice(1),
      options: values,
      asOperator,
      model,
      program,
    };
  } catch (error) {
    return misuse((error as Error).message.split(". ")[0] ?? "");
  }
}

export function readValues({ options, model }: Invocation, reuse: boolean): Values {
  const faults: Fault[] = [];
  const piped = options["values-on-stdin"] ? (readValueFile("Binding", 0) as Partial<Values>) : {};
  const given = (kind: keyof Values): Record<string, string> => {
    const file = options[kind];
    const construct = file === undefined ? `Binding's ${kind}` : label(`File of --${kind}`, file);
    const data = file === undefined ? (piped[kind] ?? {}) : readValueFile(construct, file);
    return parse(valueMap, data, construct, faults, "content") ?? {};
  };
  const stored = reuse ? storedValues(model) : undefined;
  const values = {
    params: { ...stored?.params, ...given("params") },
    secrets: { ...stored?.secrets, ...given("secrets") },
  };
  refuseAny(faults);
  return values;
}

function storedValues(model: Model): Values {
  const read = (path: string): string | undefined => readPath(path, 64 * LARGEST_VALUE)?.toString();
  const kept =
    paramNames(model).length > 0 && read(HOST.params) ? readValueFile(label("File", HOST.params), HOST.params) : {};
  const secrets = secretNames(model).map((name) => [name, read(`${HOST.secrets}/${name}`)] as const);
  return {
    params: valueMap.safeParse(kept).data ?? {},
    secrets: Object.fromEntries(secrets.flatMap(([name, text]) => (text === undefined ? [] : [[name, text]]))),
  };
}
