import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** The cluster's tests take longest, and are in other files, so their size would put them last. */
class ClusterFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isCluster = ({ moduleId }: TestSpecification): number => Number(moduleId.endsWith("/cluster.test.ts"));
    return (await super.sort(files)).sort((a, b) => isCluster(b) - isCluster(a));
  }
}

export default defineConfig({
  test: {
    // Twice CI's cores, as a lab test spends part of its time waiting.
    maxWorkers: 4,
    allowOnly: false,
    sequence: { sequencer: ClusterFirst },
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
