import { Construct, type IConstruct } from "constructs";
import { label, refuse } from "../model/faults";

/** A registered symbol, so that constructs from two copies of this package recognise each other. */
const KIND = Symbol.for("horizon-iac.kind");

/** The base of our constructs. It only collects; the model checks, so that all faults show at once. */
export abstract class Declared<Props> extends Construct {
  /** The id as it was written. `node.id` differs where it holds a slash or is taken in the scope. */
  readonly declaredId: string;
  /** As they were given, without defaults. */
  readonly props: Props;

  protected constructor(kind: string, scope: Construct | undefined, id: string, props: Props) {
    // Only a root has no scope, which the base class allows but does not type.
    super(scope as Construct, freeId(scope, kind, id));
    Object.defineProperty(this, KIND, { value: kind });
    this.declaredId = id;
    this.props = props;
  }
}

export function kindOf(construct: unknown): string | undefined {
  return (construct as Record<symbol, string | undefined> | null | undefined)?.[KIND];
}

export function enclosing(kind: string, scope: IConstruct): IConstruct | undefined {
  return scope.node.scopes.reverse().find((outer) => kindOf(outer) === kind);
}

/** Returns `scope` if it is, or lies in, a construct of the kind `outer`. */
export function inside(outer: string, scope: Construct, kind: string, id: string): Construct {
  const stop = (problem: string, fix: string): never =>
    refuse({ construct: label(kind, String(id)), field: "scope", problem, fix });
  if (!Construct.isConstruct(scope) || !enclosing(outer, scope)) {
    stop(`is not inside a ${outer}`, `pass the ${outer}, or a construct inside it, as the first argument`);
  }
  if (scope.node.locked)
    stop("is already bound to a target, which would leave this out", "declare it before the binding");
  return scope;
}

function freeId(scope: Construct | undefined, kind: string, id: unknown): string {
  if (typeof id !== "string") {
    refuse({ construct: kind, field: "id", problem: "is not a string", fix: "give the name before the props" });
  }
  let free = id || kind;
  for (let count = 2; scope?.node.tryFindChild(free); count++) free = `${id}~${count}`;
  return free;
}
