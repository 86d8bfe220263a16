import { remembering } from "../../core/collections";

/* The API server normalizes quantities, which an engine would then report as a change. So we normalize first. */

const FORM = /^(\d{1,19})(?:\.(\d{1,3}))?(m|[kMGTP]|[KMGTP]i)?$/;
const DECIMAL = ["m", "", "k", "M", "G", "T", "P"];
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];

/** Parses a quantity into thousandths. Returns undefined if it is invalid, or more precise than that. */
export const parseThousandths = remembering((quantity: string): bigint | undefined => {
  const [, whole, fraction = "", suffix = ""] = FORM.exec(quantity) ?? [];
  if (whole === undefined || (suffix === "m" && fraction !== "")) return undefined;
  const digits = BigInt(whole + fraction.padEnd(3, "0"));
  if (!suffix.endsWith("i")) return (digits * 1000n ** BigInt(DECIMAL.indexOf(suffix))) / 1000n;
  // As Kubernetes does, round "1.2Gi" up to whole bytes.
  return ((digits * 1024n ** BigInt(BINARY.indexOf(suffix)) + 999n) / 1000n) * 1000n;
});

export function canonicalQuantity(quantity: string): string {
  const thousandths = parseThousandths(quantity) ?? 0n;
  const binary = quantity.endsWith("i") && thousandths % 1_024_000n === 0n;
  const [base, suffixes] = binary ? [1024n, BINARY] : [1000n, DECIMAL];
  let [value, step] = [binary ? thousandths / 1000n : thousandths, 0];
  for (; value > 0n && value % base === 0n && step < suffixes.length - 1; step++) value /= base;
  return value === 0n ? "0" : `${value}${suffixes[step]}`;
}
