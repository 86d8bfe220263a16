import fc from "fast-check";
import { expect, test } from "vitest";
import { planRollout } from "../../lib/fleet/rollout";
import { modelOf } from "../support/declare";

const SEED = Number(process.env.SEED ?? 20261);
const RUNS = Number(process.env.RUNS ?? 100);
const LABELS = ["web", "db", "gpu"];

const rarely = fc.integer({ min: 0, max: 4 }).map((n) => n === 0);
const fleets = fc.record({
  hosts: fc
    .array(fc.record({ labels: fc.subarray(LABELS), canary: rarely, retire: rarely }), { minLength: 1, maxLength: 15 })
    .map((hosts) => hosts.map((host, i) => ({ name: `host-${i}`, ...host }))),
  brains: fc.array(fc.option(fc.subarray(LABELS, { minLength: 1 }), { nil: undefined }), { maxLength: 6 }),
  batchSize: fc.integer({ min: 1, max: 6 }),
});

test("a rollout has each host once with its brains: canaries, then the rest, then those that retire", () => {
  const seen = { planned: 0, refused: 0 };
  fc.assert(
    fc.property(fleets, ({ hosts, brains, batchSize }) => {
      const model = modelOf({ brains: Object.fromEntries(brains.map((hostLabels, i) => [`b${i}`, { hostLabels }])) });
      const plan = () => planRollout("Fleet", model, hosts, { batchSize });
      const staying = hosts.filter(({ retire }) => !retire);
      const isOneSided = (label: string) =>
        staying.some(({ labels }) => labels.includes(label)) !== brains.some((labels) => labels?.includes(label));
      if (staying.length > 0 && LABELS.some(isOneSided)) {
        seen.refused++;
        return void expect(plan).toThrow(/matches no (brain|host)/);
      }

      seen.planned++;
      const waves = plan();
      const isCanary = (host) => (staying.some(({ canary }) => canary) ? host.canary : host.name === staying[0].name);
      const rank = (host) => (host.retire ? 2 : isCanary(host) ? 0 : 1);
      const expected = hosts.toSorted((a, b) => rank(a) - rank(b)).map(({ name }) => name);
      expect(waves.flat().map(({ host }) => host.name)).toEqual(expected);
      for (const [i, wave] of waves.entries()) {
        const [kind, ...others] = new Set(wave.map(({ host }) => rank(host)));
        expect(others).toEqual([]);
        const isLastOfKind = i === waves.length - 1 || rank(waves[i + 1][0].host) !== kind;
        expect(wave.length).toBeLessThanOrEqual(batchSize);
        expect(wave.length).toBeGreaterThanOrEqual(isLastOfKind ? 1 : batchSize);
      }
      for (const { host, brains: given } of waves.flat()) {
        const fits = (labels?: string[]) => !labels || host.labels.some((label) => labels.includes(label));
        expect(given).toEqual(brains.flatMap((labels, i) => (fits(labels) ? [`b${i}`] : [])));
      }
    }),
    { seed: SEED, numRuns: 3 * RUNS },
  );
  expect(Math.min(seen.planned, seen.refused)).toBeGreaterThan(0);
});
