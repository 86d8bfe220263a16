import { THRESHOLDS, tokensOf } from "../workspace/tokens";

/** A file that a harness puts before the model in every run. */
export interface Loaded {
  /** 1 is the user's own; each folder from `/` down adds one. */
  readonly level: number;
  readonly path: string;
  readonly text: string;
  readonly importedBy?: string;
}

export interface Remark {
  readonly kind: "repeated-line" | "commented-out" | "large-import" | "import-cycle" | "not-loaded";
  readonly path: string;
  readonly line?: number;
  readonly message: string;
}

export interface Loading {
  readonly files: readonly Loaded[];
  readonly remarks: readonly Remark[];
}

interface FileCost {
  readonly level: number;
  readonly path: string;
  readonly kb: number;
  readonly words: number;
  readonly tokens: number;
  readonly imported_by: string | null;
}

/** The keys of Horizon AIOS's own report, and then ours. */
export interface ContextReport {
  readonly path: string;
  readonly files: readonly FileCost[];
  readonly total_kb: number;
  readonly total_words: number;
  readonly total_tokens: number;
  readonly version: 1;
  readonly harness: string;
  readonly load: "low" | keyof typeof THRESHOLDS;
  readonly remarks: readonly Remark[];
}

const tenths = (value: number): number => Math.round(value * 10) / 10;

export function costOf(path: string, harness: string, loading: Loading): ContextReport {
  const files = loading.files.map(({ level, path, text, importedBy }): FileCost => ({
    level,
    path,
    kb: tenths(Buffer.byteLength(text) / 1024),
    words: text.split(/\s+/).filter(Boolean).length,
    tokens: tokensOf(text),
    imported_by: importedBy ?? null,
  }));
  const sum = (key: "kb" | "words" | "tokens"): number => files.reduce((total, file) => total + file[key], 0);
  const load = (["high", "moderate"] as const).find((one) => sum("tokens") >= THRESHOLDS[one]) ?? "low";
  const totals = { total_kb: tenths(sum("kb")), total_words: sum("words"), total_tokens: sum("tokens") };
  return { path, files, ...totals, version: 1, harness, load, remarks: loading.remarks };
}
