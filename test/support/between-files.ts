import { afterAll, vi } from "vitest";

// One process runs many test files, so none may leave its stand-ins to the next.
afterAll(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  vi.useRealTimers();
});
