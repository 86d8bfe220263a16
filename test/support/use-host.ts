import { afterAll, beforeAll } from "vitest";
import { LabHost } from "./lab-host";

/** One host for the tests of a file. */
export function useHost() {
  const host = new LabHost();
  beforeAll(() => host.boot());
  afterAll(() => host.stop());
  return host;
}
