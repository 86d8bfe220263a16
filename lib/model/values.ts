import { own } from "./collections";
import { type Fault, label } from "./faults";
import { type Model, paramNames, secretNames, type Values, type Webhook, webhooksOf } from "./model";

/** What the declaration names and the binding leaves out. An engine's unresolved output counts as given. */
export function missingValues(
  model: Model,
  given: Partial<Record<keyof Values, Readonly<Record<string, unknown>>>>,
): Fault[] {
  const wanted = { params: paramNames(model), secrets: secretNames(model) };
  return (["params", "secrets"] as const).flatMap((kind) =>
    wanted[kind]
      .filter((name) => isAbsent(own(given[kind] ?? {}, name), kind))
      .map((name) => ({
        construct: label("HorizonInstall", model.id),
        field: `${kind}.${name}`,
        problem: "is named in the declaration but has no value",
        fix: `give it in the binding's ${kind}, or in the file of --${kind}`,
      })),
  );
}

/** An empty secret is what an unset variable in CI turns into. */
function isAbsent(value: unknown, kind: keyof Values): boolean {
  return value === undefined || (kind === "secrets" && value === "");
}

export function resolveWebhook(webhook: Webhook, { params, secrets }: Values): string {
  if (typeof webhook === "string") return webhook;
  return ("param" in webhook ? own(params, webhook.param) : own(secrets, webhook.secret))?.trim() ?? "";
}

/** Values that pass every check, for work that does not depend on the real ones. */
export function standInValues(model: Model): Values {
  const webhooks = model.brains.flatMap(({ jobs }) => jobs.flatMap(webhooksOf));
  const namesIn = (uses: readonly (string | object | undefined)[]): Set<unknown> =>
    new Set(uses.flatMap((use): unknown[] => (typeof use === "object" ? Object.values(use) : [])));
  const urls = namesIn([...webhooks, ...model.brains.flatMap(({ apis }) => apis.map(({ upstream }) => upstream))]);
  const hosts = namesIn(model.brains.flatMap(({ egress = [] }) => egress));
  const standIn = (name: string, kind: string): string => {
    if (urls.has(name)) return `https://${kind}.invalid/${name}`;
    return hosts.has(name) ? `${kind}.invalid` : `<${kind} ${name}>`;
  };
  const standIns = (names: string[], kind: string): Record<string, string> =>
    Object.fromEntries(names.map((name) => [name, standIn(name, kind)]));
  return { params: standIns(paramNames(model), "param"), secrets: standIns(secretNames(model), "secret") };
}
