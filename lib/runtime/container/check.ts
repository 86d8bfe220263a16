import type { Finding } from "../../targets/host/report";

export type Check = Omit<Finding, "who" | "declaration"> & { readonly about?: string; readonly allowed?: boolean };
