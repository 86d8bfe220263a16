import { readFileSync } from "node:fs";
import { Construct } from "constructs";
import * as z from "zod/mini";
import { warningsOf } from "../../lib/compiler/warnings";
import { mapValues } from "../../lib/model/collections";
import { digestOf } from "../../lib/model/digest";
import { type Fault, label, refuseAny } from "../../lib/model/faults";
import { paramNames, secretNames } from "../../lib/model/model";
import { anything, parse, props as strict } from "../../lib/model/parse";
import { runtimeProgram } from "../../lib/targets/host/host-script";
import { connectionProps, requireHostKey } from "../../lib/transport/connection";
import { pick } from "../binding/arguments";
import { bindHostProps, type ConnectionProps, type HostProps } from "../binding/host";
import { declarationInputs } from "../binding/inputs";
import { addAsset } from "./assets";
import { Blocks } from "./blocks";
import type { Dependable, Engine, Flag, MetaProps, Resolvable, Value } from "./engine";
import { RUNTIME_FILE, STEP, STEP_FORMAT, type StepOptions, type Target, type ValueKind } from "./step-protocol";
import { embed } from "./template";
import { requireToken, secretsDigest, withValueMaps } from "./values";

export interface LifecycleProps extends MetaProps {
  /**
   * Have each plan ask the host what differs. It needs the provider `hashicorp/external`.
   * @default true
   */
  readonly showDrift?: Flag;
  /**
   * Let destroy leave the host as it is, as where the VM goes with it.
   * @default false
   */
  readonly retainOnDelete?: Flag;
}

export interface HorizonHostProps extends HostProps<Value, string, Flag>, LifecycleProps {
  /** Leave it out to provision the machine that Terraform runs on. */
  readonly connection?: ConnectionProps<string, number> | Resolvable;
}

const flagOrToken = (blocks: Blocks): z.ZodMiniType =>
  z.optional(
    z.custom((flag) => typeof flag === "boolean" || blocks.isToken(flag), {
      params: { problem: "is not a flag", fix: "give true, false or a token" },
    }),
  );

/** The login's key apart from the rest, which goes into state. What holds no token is checked now. */
function splitConnection(blocks: Blocks, given: HorizonHostProps["connection"]): { open?: unknown; key?: string } {
  if (given === undefined) return {};
  if (blocks.isToken(given)) {
    const whole = blocks.expression(blocks.lift(given));
    return {
      open: embed(`{ for name, value in ${whole} : name => value if name != "privateKey" }`),
      key: embed(`try(${whole}.privateKey, null)`),
    };
  }
  const connection = given as ConnectionProps<string, number>;
  const holdsToken = (value: unknown): boolean =>
    blocks.isToken(value) || (typeof value === "object" && Object.values(value ?? {}).some(holdsToken));
  const unknown = Object.keys(connectionProps.shape).filter((name) => holdsToken(connection[name as "host"]));
  const faults: Fault[] = [];
  const known = strict({ ...connectionProps.shape, ...Object.fromEntries(unknown.map((name) => [name, anything])) });
  parse(z.object({ connection: known }), { connection }, blocks.construct, faults);
  refuseAny(faults);
  if (!unknown.includes("insecureSkipHostKeyCheck")) requireHostKey(blocks.construct, connection);
  requireToken(blocks, "connection.privateKey", connection.privateKey);
  const { privateKey, ...open } = blocks.lift(connection);
  return { open, key: privateKey };
}

/** Converges one Linux host on a declaration, and proves the isolation. */
export class HostConstruct extends Construct implements Dependable {
  /** For `dependsOn`: the step that ends with the proof. */
  readonly fqn: string;

  constructor(engine: Engine, scope: Construct, id: string, given: HorizonHostProps) {
    super(scope, id);
    const blocks = new Blocks(engine, this, label("HorizonHost", id));
    const props = withValueMaps(blocks, given);
    const flag = flagOrToken(blocks);
    const own = { dependsOn: anything, showDrift: flag, retainOnDelete: flag };
    const model = bindHostProps(blocks.construct, props, flag, own);
    blocks.warn(warningsOf(model));
    requireToken(blocks, "rotateHostKey.privateKey", props.rotateHostKey?.privateKey);

    const { open: connection, key } = splitConnection(blocks, props.connection);
    const { retire, retainOnDelete, verify, takeOver, showDrift, rotateHostKey, params, secrets } = blocks.lift({
      ...pick(["retire", "retainOnDelete", "verify", "takeOver", "showDrift", "rotateHostKey"], { ...props }),
      params: pick(paramNames(model), props.params),
      secrets: pick(secretNames(model), props.secrets),
    } as Required<HorizonHostProps>);

    const runtime = runtimeProgram();
    const json = JSON.stringify(model);
    const modelFile = `models/${digestOf(json).slice(0, 32)}.json`;
    addAsset(blocks, RUNTIME_FILE, runtime);
    addAsset(blocks, modelFile, json);
    const program = ["node", addAsset(blocks, "step.cjs", readFileSync(require.resolve("#terraform-step"), "utf8"))];

    const target = blocks.expression({
      format: STEP_FORMAT,
      name: id,
      stack: `terraform/${engine.TerraformStack.of(this).node.id}/${embed("terraform.workspace")}`,
      isLocal: connection === undefined,
      connection: connection as Target["connection"],
      loginIsSecret: key !== undefined && embed(`nonsensitive(sensitive(${blocks.expression(key)} != null))`),
      retire,
      retainOnDelete,
    } satisfies Target);

    /** Terraform would hide all that a provisioner prints if one of its variables were sensitive. */
    const variables = (options: StepOptions, values: Partial<Record<ValueKind, object>>): Record<string, string> => {
      const entries = Object.entries({ keys: { login: key }, ...values }).flatMap(([kind, named]) =>
        Object.entries(named).flatMap(([name, value]) => (value === undefined ? [] : [[kind, name, value]])),
      );
      const all = {
        [STEP.target]: target,
        [STEP.options]: blocks.expression(options),
        ...Object.fromEntries(entries.map((entry, index) => [`${STEP.value}${index}`, blocks.expression(entry)])),
      };
      return mapValues(all, (value) => `jsonencode(${value})`);
    };
    const wrapped = (all: Record<string, string>, wrap: (value: string) => string): Record<string, string> =>
      mapValues(all, (value) => embed(wrap(value)));
    const run = (command: string, all: Record<string, string>, more: object = {}): object[] => {
      const environment = wrapped(all, (value) => `nonsensitive(sensitive(${value}))`);
      return [{ "local-exec": { interpreter: program, command, environment, ...more } }];
    };

    // Never replaced, since its destroy step retires the brains. Such a step may read only its own resource.
    const atDestroy = {
      [STEP.target]: "jsonencode(self.input)",
      [STEP.options]: `jsonencode({ model = "${modelFile}", claim = self.id })`,
    };
    const host = blocks.resource(
      "host",
      "terraform_data",
      { input: embed(target), provisioner: run("destroy", atDestroy, { when: "destroy" }) },
      props,
    );
    const claim = `${host.address}.id`;

    const rotation =
      rotateHostKey &&
      blocks.resource(
        "host-key",
        "terraform_data",
        {
          triggers_replace: { machine: rotateHostKey.machine, from: rotateHostKey.from },
          provisioner: run(
            "rotate",
            variables({ firstHostKey: rotateHostKey.from }, { keys: { login: key, host: rotateHostKey.privateKey } }),
          ),
        },
        props,
      );

    const query = (): object => wrapped(variables({ showDrift }, {}), (value) => `sensitive(${value})`);
    const drift =
      showDrift === false
        ? undefined
        : blocks.data("drift", "external", { program: [...program, "drift"], query: query() });
    const answeredDrift = drift && embed(`${drift.address}.result.note`);

    const options = { model: modelFile, claim: embed(claim), verify, takeOver, answeredDrift };
    this.fqn = blocks.resource(
      "apply",
      "terraform_data",
      {
        // One key for each construct, so that a plan names what changes.
        triggers_replace: {
          ...declarationInputs(model),
          ...{ connection, params, retire, verify, takeOver, drift: answeredDrift },
          machine: rotateHostKey?.machine,
          claim: embed(claim),
          secrets: embed(secretsDigest(blocks, claim, secrets)),
          runtime: digestOf(runtime).slice(0, 12),
        },
        provisioner: run("apply", variables(options, { params, secrets })),
      },
      { dependsOn: [...(props.dependsOn ?? []), ...(rotation ? [rotation] : [])] },
    ).fqn;
  }
}
