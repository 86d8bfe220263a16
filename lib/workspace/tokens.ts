/** As Horizon AIOS counts: a quarter of the code points, with a half going to the even number. */
export function tokensOf(text: string): number {
  const points = text.replace(/\r\n?/g, "\n").replace(/[\u{10000}-\u{10ffff}]/gu, "_").length;
  const whole = Math.floor(points / 4);
  return points % 4 === 2 ? whole + (whole % 2) : Math.round(points / 4);
}

export const THRESHOLDS = { moderate: 1000, high: 2000 } as const;
