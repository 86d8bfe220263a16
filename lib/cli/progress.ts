import { isTerminal } from "./output";

export interface ProgressOptions {
  readonly json?: boolean;
  readonly quiet?: boolean;
}

export interface Work {
  /** Such as `Applying to aios.example.com`. */
  readonly doing: string;
  /** How far it has come. */
  readonly extent?: () => string;
  /** It writes to the terminal itself, so no line can be redrawn. */
  readonly prints?: boolean;
}

const REDRAW_MS = 250;
const REPEAT_MS = 15_000;

/**
 * Shows on standard error that work goes on, until the returned function is called. A terminal gets one line, redrawn
 * and then erased. A log gets a line now and then, but none under `--json`, whose reader may have joined the streams.
 */
export function startProgress({ json, quiet }: ProgressOptions, { doing, extent, prints }: Work): () => void {
  const { stderr } = process;
  const redraws = isTerminal(stderr) && !prints;
  if (quiet || (json && !isTerminal(stderr))) return () => undefined;

  const start = performance.now();
  function show(): void {
    const seconds = Math.floor((performance.now() - start) / 1000);
    const details = [...(extent ? [extent()] : []), ...(seconds > 0 ? [`${seconds} s`] : [])];
    const line = `${doing}... ${details.join(", ")}`.trimEnd().replace(/\p{Cc}/gu, "?");
    if (!redraws) return void stderr.write(`${line}\n`);
    stderr.cursorTo(0);
    // A line that wrapped could not be erased.
    stderr.write(line.slice(0, (stderr.columns || 80) - 1));
    stderr.clearLine(1);
  }
  show();
  const timer = setInterval(show, redraws ? REDRAW_MS : REPEAT_MS).unref();
  return () => {
    clearInterval(timer);
    if (!redraws) return;
    stderr.cursorTo(0);
    stderr.clearLine(1);
  };
}

export function withProgress<T>(options: ProgressOptions, work: Work, perform: () => Promise<T>): Promise<T> {
  const stop = startProgress(options, work);
  return Promise.resolve().then(perform).finally(stop);
}
