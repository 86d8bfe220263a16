import type { Construct } from "constructs";
import { mapValues } from "../../lib/model/collections";
import { type Fault, formatFault, refuse } from "../../lib/model/faults";
import type { Dependable, Element, Engine, Local } from "./engine";
import { embed, render } from "./template";

export interface Block extends Dependable {
  /** Its name in an expression. */
  readonly address: string;
}

export interface BlockOptions {
  readonly dependsOn?: readonly Dependable[];
  readonly provider?: Dependable;
}

/** A string token, or a number token, inside text. */
const TOKEN = /(\$\{TfToken\[[\w:.-]+\]\}|-1\.888\d+e\+289)/;

const warned = new WeakMap<Construct, Set<string>>();

/** Writes one construct's Terraform blocks with the engine's plain classes, so that no provider package is needed. */
export class Blocks {
  private locals = 0;

  constructor(
    readonly engine: Engine,
    readonly scope: Construct,
    /** The construct's label, for messages. */
    readonly construct: string,
  ) {}

  isToken(value: unknown): boolean {
    return this.engine.Token.isUnresolved(value);
  }

  /** A user's value, with a stand-in for each token. Its text stays text. */
  lift<T>(value: T): T {
    const standIn = (token: unknown): string => embed(this.addLocal(token));
    if (typeof value === "string")
      return value
        .split(TOKEN)
        .map((part, index) => (index % 2 === 1 ? standIn(part) : part))
        .join("") as T;
    if (this.isToken(value)) return standIn(value) as T;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((part: unknown) => this.lift(part)) as T;
    return mapValues(value as Record<string, unknown>, (part) => this.lift(part)) as T;
  }

  /** An expression for a value that may hold stand-ins. */
  expression(value: unknown): string {
    return this.addLocal(render(value ?? null));
  }

  /** Text with stand-ins as a token, for users to pass on. */
  token(text: string): string {
    return this.newLocal(render(text)).asString;
  }

  resource(id: string, type: string, body: object, options: BlockOptions = {}): Block {
    return this.block(this.engine.TerraformResource, "", id, type, body, options);
  }

  data(id: string, type: string, body: object, options: BlockOptions = {}): Block {
    return this.block(this.engine.TerraformDataSource, "data.", id, type, body, options);
  }

  /** Each once in a stack, however many hosts it is true of. */
  warn(warnings: readonly Fault[]): void {
    const stack = this.engine.TerraformStack.of(this.scope);
    const shown = warned.get(stack) ?? new Set();
    warned.set(stack, shown);
    for (const text of warnings.map(formatFault).filter((one) => !shown.has(one))) {
      shown.add(text);
      this.engine.Annotations.of(this.scope).addWarning(text);
    }
  }

  private newLocal(value: unknown): Local {
    return new this.engine.TerraformLocal(this.scope, `value-${this.locals++}`, value);
  }

  private addLocal(value: unknown): string {
    return `local.${this.newLocal(value).friendlyUniqueId}`;
  }

  private block(
    kind: Engine["TerraformResource"],
    prefix: string,
    id: string,
    type: string,
    body: object,
    { dependsOn = [], provider }: BlockOptions,
  ): Block {
    const config = { terraformResourceType: type, provider, dependsOn: dependsOn.length > 0 ? dependsOn : undefined };
    const element: Element = new kind(this.scope, id, config as never);
    for (const [name, value] of Object.entries(body)) if (value !== undefined) element.addOverride(name, render(value));
    const toHclTerraform = (): never =>
      refuse({
        construct: this.construct,
        field: "output",
        problem: "cannot be written as HCL",
        fix: "synthesize JSON, the default",
      });
    Object.assign(element, { toHclTerraform });
    return { address: `${prefix}${type}.${element.friendlyUniqueId}`, fqn: element.fqn };
  }
}
