import * as z from "zod/mini";
import * as field from "./fields";
import { must } from "./parse";

/** Where a host is and who it is, in a connection and in an inventory. */
export const address = {
  host: z.string().check(
    must(
      (host) => /^[\w:][\w.:%-]*$/.test(host),
      "is not a host name or address",
      "give it without a scheme, user or brackets",
    ),
    must((host) => !/^[^:]+:\d+$/.test(host), "holds a port", "give the port on its own"),
  ),
  port: z.optional(z.int().check(z.minimum(1), z.maximum(65535))),
  user: z.optional(field.accountName),
  hostKey: z.optional(field.hostKey),
};
