import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Twice CI's cores, as a lab test spends part of its time waiting.
    maxWorkers: 4,
    allowOnly: false,
    projects: [
      { test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 120_000 } },
      { test: { name: "host", include: ["test/host/**/*.test.ts"], testTimeout: 480_000, hookTimeout: 120_000 } },
      {
        test: { name: "package", include: ["test/package/**/*.test.ts"], testTimeout: 1_800_000, hookTimeout: 600_000 },
      },
      {
        test: {
          name: "container",
          include: ["test/container/**/*.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 300_000,
          // Apart from the rest, whose waits a starting cluster would outlast.
          sequence: { groupOrder: 1 },
          maxWorkers: 2,
          maxConcurrency: 4,
        },
      },
    ],
  },
});
