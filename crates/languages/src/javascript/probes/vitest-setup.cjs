"use strict";
// vitest: a set-up file that names the running test to the processes which it starts, and repeats it with mutants.

const { Repeats, markersOf } = require("./mutants.cjs");
const { announce } = require("./running.cjs");

/** @param {any} task @returns {string[]} */
function titles(task) {
  return task && !task.filepath ? [...titles(task.suite), task.name].filter(Boolean) : [];
}

/** @type {InstanceType<typeof Repeats> | undefined} */
let last;

/** vitest compares a test's `repeats` with its count before each run, so that is where the next one is decided. */
function repeat(/** @type {any} */ task, /** @type {string} */ file) {
  // A test that skips itself leaves without another look at its `repeats`.
  last?.activate(-1);
  const markers = markersOf(process);
  if (markers === undefined || task.mode !== "run" || task.repeats || task.retry || task.fails || task.concurrent) return;
  const repeats = (last = new Repeats(markers, file, titles(task)));
  let count = -1;
  /** @type {object | undefined} */
  let real;
  const valueOf = () => {
    if (count >= 0) {
      real ??= { ...task.result, errors: task.result.errors };
      if (!repeats.end(task.result.state === "pass")) {
        Object.assign(task.result, real);
        return count;
      }
      Object.assign(task.result, { state: "run", errors: undefined });
    }
    repeats.start();
    return ++count;
  };
  Object.defineProperty(task, "repeats", { value: { valueOf }, enumerable: false, configurable: true });
}

const worker = /** @type {any} */ (globalThis).__vitest_worker__;
if (worker) {
  let { current } = worker;
  const set = (/** @type {any} */ task) => {
    current = task;
    announce(process, worker.filepath ?? "", task?.type === "suite" ? [] : titles(task));
    if (task?.type === "test" && task.result === undefined) repeat(task, worker.filepath);
  };
  Object.defineProperty(worker, "current", { get: () => current, set, configurable: true, enumerable: true });
  set(current);
}
