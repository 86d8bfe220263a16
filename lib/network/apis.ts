import { isIP } from "node:net";
import { own } from "../model/collections";
import type { ApiModel } from "../model/model";
import { type Flaw, hostNameOf } from "./destinations";

type Defaults = Pick<ApiModel, "upstream" | "header" | "valuePrefix" | "methods" | "paths"> & {
  readonly urlVariables: readonly string[];
  readonly tokenVariables: readonly string[];
  /** What its clients expect a base URL to end in. */
  readonly urlSuffix?: string;
};

export const API_PRESETS = {
  anthropic: {
    upstream: "https://api.anthropic.com",
    header: "x-api-key",
    valuePrefix: "",
    methods: ["GET", "POST"],
    paths: ["/v1/messages", "/v1/models"],
    urlVariables: ["ANTHROPIC_BASE_URL"],
    tokenVariables: ["ANTHROPIC_API_KEY"],
  },
  openai: {
    upstream: "https://api.openai.com",
    methods: ["GET", "POST"],
    paths: ["/v1/chat/completions", "/v1/embeddings", "/v1/models", "/v1/responses"],
    urlVariables: ["OPENAI_BASE_URL"],
    tokenVariables: ["OPENAI_API_KEY", "CODEX_API_KEY"],
    urlSuffix: "/v1",
  },
  github: {
    upstream: "https://api.github.com",
    methods: ["GET", "HEAD"],
    urlVariables: ["GITHUB_API_URL"],
    tokenVariables: ["GITHUB_TOKEN"],
  },
} satisfies Record<string, Defaults>;

export const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] as const;

/** A grant with its defaults. */
export interface Api extends Omit<ApiModel, keyof Defaults>, Required<Omit<Defaults, "upstream">> {
  readonly upstream: ApiModel["upstream"];
}

export function apiOf(grant: ApiModel): Api {
  const stem = grant.name.toUpperCase().replaceAll("-", "_");
  const general: Defaults = { urlVariables: [`${stem}_BASE_URL`], tokenVariables: [`${stem}_API_KEY`] };
  const preset = own<Defaults>(API_PRESETS, grant.preset ?? grant.name) ?? general;
  const header = grant.header ?? preset.header ?? "authorization";
  return {
    ...grant,
    upstream: grant.upstream ?? preset.upstream,
    header,
    valuePrefix: grant.valuePrefix ?? (header === "authorization" ? "Bearer " : ""),
    methods: grant.methods ?? preset.methods ?? [...METHODS],
    paths: grant.paths ?? preset.paths ?? ["/"],
    urlVariables: grant.urlVariable === undefined ? preset.urlVariables : [grant.urlVariable],
    tokenVariables: grant.tokenVariable === undefined ? preset.tokenVariables : [grant.tokenVariable],
    urlSuffix: preset.urlSuffix ?? "",
  };
}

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
  const authority = (isIP(host) === 6 ? `[${host}]` : host) + (url.port && `:${url.port}`);
  return { tls, host, port: Number(url.port || (tls ? 443 : 80)), authority, path: url.pathname.replace(/\/$/, "") };
}
