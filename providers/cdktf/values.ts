import { type BindingProps, seal } from "../../lib/constructs/bind";
import { refuse, refuseAny } from "../../lib/model/faults";
import { paramNames, secretNames } from "../../lib/model/model";
import type { Blocks } from "./blocks";
import type { MetaProps } from "./engine";

/** A secret in the program would be in the synthesized files. */
export function requireToken(blocks: Blocks, field: string, secret: unknown): void {
  if (secret === undefined || blocks.isToken(secret)) return;
  refuse({
    construct: blocks.construct,
    field,
    problem: "is a plain value, which would be written to cdk.tf.json",
    fix: "give a sensitive TerraformVariable's stringValue, or an attribute of a resource or data source",
  });
}

/** These decide which resources there are. */
export function requirePlain(blocks: Blocks, props: object, ...fields: string[]): void {
  const holdsToken = (value: unknown): boolean => [value, ...[value].flat()].some((one) => blocks.isToken(one));
  refuseAny(
    Object.entries(props)
      .filter(([field, value]) => fields.includes(field) && holdsToken(value))
      .map(([field]) => ({
        construct: blocks.construct,
        field,
        problem: "is a token, but decides what is synthesized",
        fix: "give a plain value",
      })),
  );
}

/** The same props, with `params` and `secrets` as maps even where each was one token, and no secret in the open. */
export function withValueMaps<Props extends BindingProps<unknown>>(blocks: Blocks, props: Props): Props {
  requirePlain(blocks, props, "brains");
  if (!Array.isArray((props as MetaProps).dependsOn ?? []))
    refuse({ construct: blocks.construct, field: "dependsOn", problem: "is not a list", fix: "put it in brackets" });
  const whole = seal(props.install);
  const mapOf = (given: object | undefined, names: string[]): object | undefined =>
    blocks.isToken(given)
      ? Object.fromEntries(names.map((name) => [name, blocks.engine.Fn.lookup(given, name)]))
      : given;
  const secrets = mapOf(props.secrets, secretNames(whole));
  for (const [name, secret] of Object.entries(secrets ?? {})) requireToken(blocks, `secrets.${name}`, secret);
  return { ...props, params: mapOf(props.params, paramNames(whole)), secrets };
}

/** Changes with the secrets. The salt keeps a table of common values from undoing it, and plans hide it. */
export function secretsDigest(blocks: Blocks, salt: string, secrets: unknown): string {
  return `sensitive(sha256(jsonencode([${salt}, ${blocks.expression(secrets)}])))`;
}
