import { own } from "../model/collections";
import type { ApiModel } from "../model/model";
import { METHODS } from "../model/urls";

type Defaults = Pick<ApiModel, "upstream" | "header" | "valuePrefix" | "methods" | "paths"> & {
  readonly urlVariables: readonly string[];
  readonly tokenVariables: readonly string[];
  /** What its clients expect a base URL to end in. */
  readonly urlSuffix?: string;
};

const API_PRESETS = {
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
