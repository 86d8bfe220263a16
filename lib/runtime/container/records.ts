import { BRAND } from "../../posture/layout";
import type { Fields } from "../audit/chain";

/** Where the audit volume is out of reach, a record goes to the container's log. */
export function logRecord(root: string, fields: Fields): void {
  console.log(JSON.stringify({ ts: new Date(), source: BRAND, horizon_root: root, ...fields, format_version: 1 }));
}
