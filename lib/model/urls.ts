import { isIP } from "node:net";
import { bracketed, hostNameOf } from "./destinations";
import type { Flaw } from "./faults";

export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] as const;

export interface Upstream {
  readonly tls: boolean;
  /** A name, or an address with no brackets. */
  readonly host: string;
  readonly port: number;
  /** For the Host header. */
  readonly authority: string;
  /** Goes before each request's path. It has no final slash. */
  readonly path: string;
}

/** Such a path can stand in a proxy's configuration as it is. */
export const isPlainPath = (path: string): boolean =>
  /^\/[\w.~@:+=/-]*$/.test(path) && !/\/\.\.?(\/|$)|\/\//.test(path);

export function parseUpstream(text: string): Upstream | Flaw {
  const url = /^https?:\/\/\S+$/i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined;
  const address = url?.hostname.replace(/^\[(.*)\]$/, "$1") ?? "";
  const host = isIP(address) ? address : hostNameOf(address);
  if (!url || host === undefined || url.port === "0")
    return { problem: "is not an http or https URL", fix: 'write it as "https://api.example.com"' };
  if (url.username || url.password || url.search || url.hash || !isPlainPath(url.pathname))
    return {
      problem: "has a credential, a query or an unusual path",
      fix: "give the host and a plain path, and the key as the secret",
    };
  const tls = url.protocol === "https:";
  const isLoopback = host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
  if (!tls && !isLoopback)
    return { problem: "would carry the key in the clear", fix: "use https; only loopback may be plain HTTP" };
  const authority = bracketed(host) + (url.port && `:${url.port}`);
  return { tls, host, port: Number(url.port || (tls ? 443 : 80)), authority, path: url.pathname.replace(/\/$/, "") };
}

export function isWebhook(url: string): boolean {
  try {
    return /^https?:\/\/\S+$/i.test(url) && new URL(url).host !== "";
  } catch {
    return false;
  }
}

export const holdsCredential = (url: string): boolean => /^\w+:\/\/[^/]*@/.test(url);
