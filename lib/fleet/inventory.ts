import * as z from "zod/mini";
import { address } from "../model/address";
import { type Fault, label } from "../model/faults";
import * as field from "../model/fields";
import { must } from "../model/parse";

/** One machine of a fleet. In a program, `Text` and `Port` may be an engine's outputs or tokens. */
export interface InventoryHost<Text = string, Port = number> {
  /** Names its resource, so keep it when the address changes. */
  readonly name: string;
  /** @default its name */
  readonly host?: Text;
  readonly port?: Port;
  readonly user?: Text;
  readonly hostKey?: Text;
  /** It runs the brains whose `hostLabels` hold one of these, and those with none. */
  readonly labels?: readonly string[];
  /**
   * It is changed first, and the others only once its proof has passed.
   * @default the first host, if none is marked
   */
  readonly canary?: boolean;
  /** Retire all of its brains. Their work stays on it. */
  readonly retire?: boolean;
  /** These win over the fleet's. */
  readonly params?: Readonly<Record<string, Text>>;
  /** `FILE:LINE:COLUMN`, for messages. */
  readonly place?: string;
}

export type AnyHost = InventoryHost<unknown, unknown>;

export const MOST_HOSTS = 2000;

export const hostName = z
  .string()
  .check(must((name) => /^\w[\w.:-]{0,252}$/.test(name), "is not a host's name", "use letters, digits and . _ : -"));

export const hostFields = {
  ...address,
  host: z.optional(address.host),
  labels: z.optional(z.array(field.hostLabel).check(z.maxLength(1000))),
  canary: z.optional(z.boolean()),
  retire: z.optional(z.boolean()),
  params: z.optional(z.record(field.identifier, field.text)),
};

export function hostFault({ name, place }: AnyHost, field: string, problem: string, fix: string): Fault {
  return { construct: label("Host", name), field, problem, fix, place };
}
