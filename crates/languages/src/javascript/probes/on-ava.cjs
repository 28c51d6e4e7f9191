"use strict";
// AVA. Each event of its workers passes through one `RunStatus` in the main process.

const { dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { Session, disarm, explain } = require("./session.cjs");

/** The events by which a file fails outside its tests. */
const CRASHES = ["uncaught-exception", "unhandled-rejection", "internal-error", "missing-ava-import", "worker-failed"];

/** @param {string} program The real path of AVA's command. */
function attach(program) {
  const home = dirname(program).replace(/\/entrypoints$/, "");
  const session = new Session("ava");
  /** @type {Map<string, { file: string, title: string, key: string }>} The tests that have no result yet. */
  const waiting = new Map();
  let finished = 0;
  let started = 0;
  disarm();

  /** @param {any} event */
  function observe(event) {
    const { type, testFile: file = "", title } = event;
    const id = `${file}\0${title}`;
    const message = event.err ? `${explain(event.err)}\n${details(event.err)}`.trim() : "";
    if (type === "selected-test" && (event.skip || event.todo)) {
      session.test(file, [title], "skipped");
    } else if (type === "selected-test") {
      waiting.set(id, { file, title, key: session.test(file, [title], "started") });
    } else if (type === "test-passed" || type === "test-failed") {
      const outcome = type === "test-failed" ? "failed" : event.knownFailing ? "skipped" : "passed";
      session.test(file, [title], outcome, message, waiting.get(id)?.key);
      waiting.delete(id);
    } else if (type === "hook-failed") {
      const kept = [...waiting.values()].filter((test) => test.file === file);
      for (const test of kept) session.test(file, [test.title], "errored", message, test.key);
      if (kept.length === 0) session.test(file, [title], "failed", message);
    } else if (CRASHES.includes(type)) {
      session.loadError(file, message || type);
    }
    if (type === "worker-finished" || type === "worker-failed") finished++;
  }

  import(pathToFileURL(join(home, "lib/run-status.js")).href).then(
    ({ default: { prototype } }) => {
      const { emitStateChange, observeWorker } = prototype;
      prototype.emitStateChange = function (/** @type {any} */ event) {
        observe(event);
        return emitStateChange.call(this, event);
      };
      prototype.observeWorker = function (/** @type {any[]} */ ...given) {
        started++;
        return observeWorker.apply(this, given);
      };
    },
    () => session.gap("is of a release that proofrun cannot read"),
  );
  process.on("exit", () => finished >= started && session.end());
}

/** @param {any} error @returns {string} The values that an assertion compared. */
function details(error) {
  const parts = error.formattedDetails ?? error.values ?? [];
  return parts.map((/** @type {any} */ part) => `${part.label}\n${part.formatted}`).join("\n");
}

module.exports = { attach };
