"use strict";
// vitest: a set-up file that names the running test to the processes which it starts.

const { announce } = require("./running.cjs");

/** @param {any} task @returns {string[]} */
function titles(task) {
  return task && !task.filepath ? [...titles(task.suite), task.name].filter(Boolean) : [];
}

const worker = /** @type {any} */ (globalThis).__vitest_worker__;
if (worker) {
  let { current } = worker;
  const set = (/** @type {any} */ task) => {
    current = task;
    announce(process, worker.filepath ?? "", task?.type === "suite" ? [] : titles(task));
  };
  Object.defineProperty(worker, "current", { get: () => current, set, configurable: true, enumerable: true });
  set(current);
}
