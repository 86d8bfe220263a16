import { sortedBy } from "../model/collections";
import { entryFor, type NetworkRecord } from "./records";

/** A brain can ask for any number of names. */
const MOST_ENTRIES = 500;

/** Collects what brains were refused, as entries of `egress`. */
export class Denials {
  private readonly byBrain = new Map<string, Map<string, number>>();

  add({ brain, destination }: Pick<NetworkRecord, "brain" | "destination">): void {
    const entry = entryFor(destination);
    const counts = this.byBrain.get(brain) ?? new Map<string, number>();
    if (entry === undefined || (counts.size >= MOST_ENTRIES && !counts.has(entry))) return;
    this.byBrain.set(brain, counts.set(entry, (counts.get(entry) ?? 0) + 1));
  }

  /** In JSON, or as lines that both TypeScript and YAML take. */
  render(json: boolean): string {
    const brains = sortedBy(this.byBrain, ([brain]) => brain).map(([brain, counts]) => ({
      brain,
      counts: sortedBy(counts, ([entry]) => entry),
    }));
    if (json)
      return `${JSON.stringify({ version: 1, denied: Object.fromEntries(brains.map(({ brain, counts }) => [brain, Object.fromEntries(counts)])) })}\n`;
    if (brains.length === 0) return "Nothing was denied.\n";
    const listed = brains.map(
      ({ brain, counts }) => `${brain}\n  egress: [${counts.map(([entry]) => JSON.stringify(entry)).join(", ")}]\n`,
    );
    return `${listed.join("")}A brain chose these names. Allow only those that you trust.\n`;
  }
}
