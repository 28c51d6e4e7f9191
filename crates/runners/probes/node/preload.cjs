// @ts-check
"use strict";
// Loaded into each Node process that the test command starts. Every probe waits until its own runner shows itself.

if (process.env.PROOFRUN_PROBE && require("node:worker_threads").isMainThread) {
  require("./on-node-test.cjs").watch();
}
