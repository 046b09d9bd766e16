import { defineConfig } from 'vitest/config';

const project = (name: string, include: string[], exclude: string[], testTimeout: number) => ({
  test: { name, include, exclude, testTimeout, hookTimeout: testTimeout },
});

export default defineConfig({
  test: {
    globalSetup: ['test/support/build.ts'],
    maxWorkers: 2,
    projects: [
      project('unit', ['test/**/*.test.ts'], ['test/embedded/**', 'test/services/**'], 90_000),
      project('embedded', ['test/embedded/**/*.test.ts'], [], 900_000),
      project('services', ['test/services/**/*.test.ts'], [], 600_000),
    ],
  },
});
