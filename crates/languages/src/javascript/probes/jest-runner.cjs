"use strict";
// jest: stands in front of the project's `testRunner`, in whichever process runs a file, to see each test start and end.

const { Repeats, markersOf } = require("./mutants.cjs");
const { announce } = require("./running.cjs");

/** @param {any} block @returns {string[]} */
function titles(block) {
  return block?.parent ? [...titles(block.parent), block.name] : [];
}

/** Has each test run again with its mutants, as jest retries one that has an error. @param {any} sandbox @param {string} file */
function repeater(sandbox, file) {
  const retryTimes = Symbol.for("RETRY_TIMES");
  /** @type {Map<any, { repeats: InstanceType<typeof Repeats>, real?: unknown[] }>} */
  const tests = new Map();
  /** @type {ReturnType<typeof markersOf>} */
  let markers;
  return (/** @type {any} */ { name, test }) => {
    if (name === "run_start" && !sandbox[retryTimes] && (markers = markersOf(sandbox.process))) sandbox[retryTimes] = 1e6;
    if (markers === undefined) return;
    if (name === "test_start" && !tests.has(test)) tests.set(test, { repeats: new Repeats(markers, file, titles(test)) });
    if (name === "run_finish") tests.forEach(({ real = [] }, it) => (it.errors = real));
    const own = tests.get(test);
    if (own && name === "test_start" && !test.concurrent) own.repeats.start();
    if (own && name === "test_done") {
      own.real ??= test.errors;
      test.errors = own.repeats.end(test.errors.length === 0) ? [new Error("to be run again")] : [];
    }
  };
}

/** @param {any} globalConfig @param {any} config @param {any} environment @param {unknown} runtime @param {string} file @param {unknown[]} rest */
function run(globalConfig, config, environment, runtime, file, ...rest) {
  const { handleTestEvent } = environment;
  const tell = (/** @type {string[]} */ running) => [process, environment.global.process].forEach((it) => announce(it, file, running));
  const repeat = repeater(environment.global, file);
  let failed = false;
  environment.handleTestEvent = (/** @type {any} */ event, /** @type {unknown} */ state) => {
    if (event.name === "test_start") {
      if (failed && globalConfig.bail > 0) event.test.mode = "skip";
      tell(titles(event.test));
    } else if (event.name === "test_retry") {
      failed = false;
    } else if (event.name === "test_done" || event.name === "test_skip" || event.name === "test_todo") {
      failed ||= event.test.errors.length > 0;
      tell([]);
    }
    repeat(event);
    return handleTestEvent?.call(environment, event, state);
  };
  tell([]);
  const own = require(config.proofrunRunner);
  return (own.default ?? own)(globalConfig, config, environment, runtime, file, ...rest);
}

module.exports = run;
