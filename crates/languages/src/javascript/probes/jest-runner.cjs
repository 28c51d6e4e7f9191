"use strict";
// jest: stands in front of the project's `testRunner`, in whichever process runs a file, to see each test start and end.

const { announce } = require("./running.cjs");

/** @param {any} block @returns {string[]} */
function titles(block) {
  return block?.parent ? [...titles(block.parent), block.name] : [];
}

/** @param {any} globalConfig @param {any} config @param {any} environment @param {unknown} runtime @param {string} file @param {unknown[]} rest */
function run(globalConfig, config, environment, runtime, file, ...rest) {
  const { handleTestEvent } = environment;
  const tell = (/** @type {string[]} */ running) => [process, environment.global.process].forEach((it) => announce(it, file, running));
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
    return handleTestEvent?.call(environment, event, state);
  };
  tell([]);
  const own = require(config.proofrunRunner);
  return (own.default ?? own)(globalConfig, config, environment, runtime, file, ...rest);
}

module.exports = run;
