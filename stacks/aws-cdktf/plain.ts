import { TerraformDataSource, type TerraformElement, TerraformProvider, TerraformResource } from "cdktf";
import type { Construct } from "constructs";

/* Blocks by their names in Terraform's own docs, in place of the prebuilt provider packages. */

function withBody<Element extends TerraformElement>(element: Element, body: object): Element {
  for (const [name, value] of Object.entries(body)) element.addOverride(name, value);
  return element;
}

class Provider extends TerraformProvider {}

export function provider(scope: Construct, name: string, version: string, body: object = {}): TerraformProvider {
  const config = {
    terraformResourceType: name,
    terraformProviderSource: `hashicorp/${name}`,
    terraformGeneratorMetadata: { providerName: name, providerVersionConstraint: version },
  };
  return withBody(new Provider(scope, name, config), body);
}

export function resource(
  scope: Construct,
  type: string,
  id: string,
  body: object,
  dependsOn?: TerraformResource[],
): TerraformResource {
  return withBody(new TerraformResource(scope, id, { terraformResourceType: type, dependsOn }), body);
}

export function data(scope: Construct, type: string, id: string, body: object): TerraformDataSource {
  return withBody(new TerraformDataSource(scope, id, { terraformResourceType: type }), body);
}
