"use strict";
// tape, whether its own command starts the files, or Node, or Node's runner. Each test is handed to one `Results`.

const { announce } = require("./running.cjs");
const { Session, caller, disarm, explain, origin, wants } = require("./session.cjs");

/** @param {any} Results */
function attach(Results) {
  const session = new Session("tape");
  const { push, only } = Results.prototype;
  /** @type {unknown} The first harness. Any other is made by a test. */
  let harness;
  let left = 0;
  let hasRun = false;
  disarm();

  /** @param {any} test @param {string} file @param {string[]} around */
  function watch(test, file, around) {
    const titles = [...around, String(test.name)];
    let key = "";
    test.on("prerun", () => {
      hasRun = true;
      key = session.test(file, titles, "started");
      announce(process, origin(file), titles);
    });
    test.on("test", (/** @type {any} */ inner) => watch(inner, file, titles));
    test.on("result", (/** @type {any} */ result) => {
      if (typeof result === "string" || result.ok || result.todo) return;
      const compared = "expected" in result ? `\nexpected: ${explain(result.expected)}\nactual: ${explain(result.actual)}` : "";
      session.test(file, titles, "failed", `${result.name}${compared}`, key || undefined);
    });
    test.once("end", () => {
      session.test(file, titles, test._skip || test._todo || !test._cb ? "skipped" : "passed", "", key || undefined);
      announce(process, origin(file), around);
      if (around.length === 0) left--;
    });
  }

  Results.prototype.push = function (/** @type {any} */ test) {
    if ((harness ??= this) === this) {
      const file = caller();
      if (wants(file)) {
        left++;
        watch(test, file, []);
      } else {
        test._skip = true;
      }
    }
    return push.call(this, test);
  };
  Results.prototype.only = function (/** @type {any} */ test) {
    if (this === harness) left = 1;
    return only.call(this, test);
  };
  process.on("uncaughtExceptionMonitor", (error) => hasRun || session.loadError("", explain(error)));
  process.on("exit", () => left <= 0 && session.end());
}

module.exports = { attach };
