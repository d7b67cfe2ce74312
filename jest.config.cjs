module.exports = {
  roots: ["<rootDir>/test", "<rootDir>/examples"],
  transform: { "\\.ts$": ["ts-jest", { tsconfig: "test/tsconfig.json" }] },
  moduleNameMapper: {
    "^cdktf-scripted$": "<rootDir>/lib/index.ts",
    "^cdktf-scripted/(testing|steps)$": "<rootDir>/lib/$1/index.ts",
  },
  globalSetup: "<rootDir>/tools/for-tests.cjs",
  testSequencer: "<rootDir>/tools/test-order.cjs",
  setupFilesAfterEnv: ["<rootDir>/test/support/setup.ts"],
  // For `npm run test:unit -- --coverage`.
  collectCoverageFrom: ["lib/core/**/*.ts"],
  coverageReporters: ["text"],
  coverageThreshold: { global: { branches: 90 } },
  // Only a guard against a hang. An install from git takes minutes on a busy machine.
  testTimeout: 600_000,
  // The tests mostly wait for engines and servers, so a third worker pays off even on two cores.
  maxWorkers: 3,
};
