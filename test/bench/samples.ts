export const TRIES = Number(process.env.TRIES ?? 5);

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Collects the tries of several measurements, which take turns so that they meet the same noise. */
export class Samples {
  private readonly rows = new Map<string, Map<string, number[]>>();

  add(row: string, column: string, value: number) {
    const columns = this.rows.get(row) ?? new Map();
    this.rows.set(row, columns.set(column, [...(columns.get(column) ?? []), value]));
  }

  async time<T>(row: string, column: string, work: () => Promise<T>) {
    const started = performance.now();
    const result = await work();
    this.add(row, column, (performance.now() - started) / 1000);
    return result;
  }

  /** How many times the second cell's median goes into the first's. Each is a row and a column. */
  printRatio(...cells: [string, string][]) {
    const [above, below] = cells.map(([row, column]) => median(this.rows.get(row).get(column)));
    console.log(`${cells.map((cell) => cell.join(", ")).join(" / ")}: ${(above / below).toFixed(2)}\n`);
  }

  /** A Markdown table of medians, with the lowest and the highest try. */
  print(title: string) {
    const columns = [...new Set([...this.rows.values()].flatMap((row) => [...row.keys()]))];
    const cell = (values?: number[]) => {
      if (!values) return "";
      const shown = (value: number) => value.toFixed(value < 20 ? 2 : 0);
      return `${shown(median(values))} (${shown(Math.min(...values))} to ${shown(Math.max(...values))})`;
    };
    const lines = [
      [title, ...columns],
      ["---", ...columns.map(() => "---")],
    ];
    for (const [name, row] of this.rows) lines.push([name, ...columns.map((column) => cell(row.get(column)))]);
    console.log(`${lines.map((line) => `| ${line.join(" | ")} |`).join("\n")}\n`);
  }
}
