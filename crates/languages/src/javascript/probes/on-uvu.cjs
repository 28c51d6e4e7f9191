"use strict";
// uvu, whether its own command starts the files or Node does. It exports no part of its runner, but binds each suite to it.

const { announce } = require("./running.cjs");
const { Session, caller, disarm, explain, origin, wants } = require("./session.cjs");

function attach() {
  const session = new Session("uvu");
  const { bind } = Function.prototype;
  const { error } = console;
  let left = 0;
  let hasRun = false;
  let complaint = "";
  disarm();

  /** @param {Function} runner @param {any} suite @param {string} name @param {string} file */
  async function run(runner, suite, name, file) {
    const titles = (/** @type {string} */ title) => (name ? [name, title] : [title]);
    const chosen = suite.only.length ? suite.only : suite.tests;
    const waiting = new Set(chosen);
    /** @type {string[]} uvu passes a suite whose hook throws. */
    const hookErrors = [];
    hasRun = true;
    if (suite.only.length) for (const test of suite.tests) session.test(file, titles(test.name), "skipped");
    for (const kind of ["before", "bEach", "aEach", "after"]) {
      suite[kind] = (suite[kind] ?? []).map((/** @type {Function} */ hook) => async (/** @type {unknown} */ state) => {
        try {
          await hook(state);
        } catch (thrown) {
          hookErrors.push(explain(thrown));
          throw thrown;
        }
      });
    }
    for (const test of chosen) {
      const { handler } = test;
      test.handler = async (/** @type {unknown} */ state) => {
        const key = session.test(file, titles(test.name), "started");
        waiting.delete(test);
        announce(process, origin(file), titles(test.name));
        try {
          await handler.call(test, state);
          session.test(file, titles(test.name), "passed", "", key);
        } catch (thrown) {
          session.test(file, titles(test.name), "failed", explain(thrown), key);
          throw thrown;
        } finally {
          announce(process, origin(file), []);
        }
      };
    }
    const result = await runner(suite, name);
    for (const test of waiting) session.test(file, titles(test.name), "errored", hookErrors[0]);
    if (hookErrors.length && !waiting.size) session.test(file, titles("a hook"), "failed", hookErrors[0]);
    left--;
    return result;
  }

  Function.prototype.bind = function (/** @type {any[]} */ ...given) {
    const [, suite, name] = given;
    if (this.name !== "runner" || !Array.isArray(suite?.only)) return Reflect.apply(bind, this, given);
    const file = caller();
    if (!wants(file)) return () => [true, 0, 0, 0];
    left++;
    return () => run(this, suite, name, file);
  };
  // Its command only prints the error of a file that does not load.
  console.error = (...given) => {
    complaint = given.map(explain).join(" ");
    error(...given);
  };
  process.on("uncaughtExceptionMonitor", (thrown) => (complaint = explain(thrown)));
  process.on("exit", (code) => {
    if (code && !hasRun) session.loadError("", complaint);
    if (left === 0) session.end();
  });
}

module.exports = { attach };
