import type { Construct } from "constructs";
import type { Param } from "../model/param";
import { Declared, inside } from "./declared";

export interface ApiGrantProps {
  /** The name of the secret that holds the real key. The brain never gets it. */
  readonly secret: string;
  /** Why the brain needs it. It goes into the brain's record. */
  readonly reason: string;
  /**
   * Gives the other props their defaults.
   * @default the grant's id, if that is a preset
   */
  readonly preset?: "anthropic" | "openai" | "github";
  /** An https URL, or plain HTTP on loopback. Its path goes before that of each request. */
  readonly upstream?: string | Param;
  /**
   * The certificate, in PEM, of the authority that signed the upstream's.
   * @default the system's authorities
   */
  readonly ca?: string;
  /**
   * The header that carries the key.
   * @default "Authorization"
   */
  readonly header?: string;
  /**
   * What goes before the key in that header.
   * @default "Bearer " for Authorization, and otherwise nothing
   */
  readonly valuePrefix?: string;
  /**
   * The HTTP methods that the gateway lets through.
   * @default all but TRACE and CONNECT
   */
  readonly methods?: readonly string[];
  /**
   * Prefixes, in whole segments.
   * @default every path
   */
  readonly paths?: readonly string[];
  /**
   * The gateway refuses requests past this rate.
   * @default no limit
   */
  readonly requestsPerMinute?: number;
  /**
   * The port on loopback.
   * @default a free one, which then stays
   */
  readonly port?: number;
  /**
   * The variable that gives the brain the gateway's URL.
   * @default ID_BASE_URL
   */
  readonly urlVariable?: string;
  /**
   * The variable that gives the brain a stand-in for the key.
   * @default ID_API_KEY
   */
  readonly tokenVariable?: string;
}

/** Lets a brain use a key that it cannot read: a gateway adds it to the brain's requests. */
export class ApiGrant extends Declared<ApiGrantProps> {
  constructor(scope: Construct, id: string, props: ApiGrantProps) {
    super("ApiGrant", inside("Brain", scope, "ApiGrant", id), id, props);
  }
}
