"use strict";
// vitest: a reporter, which is named on the command line.

const { join } = require("node:path");
const { Session, disarm, explain, failsFast, narrowed, plan, wants } = require("./session.cjs");

const SETUP = join(__dirname, "node_modules/proofrun/vitest-setup.cjs");

class Reporter {
  /** @param {any} vitest */
  onInit(vitest) {
    this.vitest = vitest;
    this.session = new Session("vitest");
    for (const { config } of [vitest, ...vitest.projects]) {
      config.bail = Number(failsFast);
      const isAlone = config.isolate !== false && /^(forks|threads)$/.test(config.pool) && !config.browser?.enabled;
      if (isAlone && !config.setupFiles.includes(SETUP)) config.setupFiles = [SETUP, ...config.setupFiles];
      if (narrowed) config.passWithNoTests = true;
      if (narrowed && config.coverage) config.coverage.thresholds = undefined;
      if (plan.pattern !== null) config.testNamePattern ??= new RegExp(plan.pattern);
      // A snapshot that is written on the spot proves nothing.
      if (config.snapshotOptions?.updateSnapshot === "new") config.snapshotOptions.updateSnapshot = "none";
    }
    if (plan.files !== null) vitest.projects.forEach(narrow);
    // Having found no files, vitest 1 exits with no further word.
    process.on("exit", () => vitest.state.getPaths().length === 0 && this.onTestRunEnd());
  }

  /** Up to vitest 3. */
  onFinished() {
    this.onTestRunEnd();
  }

  onTestRunEnd() {
    const { session } = this;
    if (session === undefined) return;
    this.session = undefined;
    for (const file of this.vitest.state.getFiles()) {
      if (file.tasks.length === 0 && problems(file)) session.loadError(file.filepath, problems(file));
      else suite(session, file.filepath, file, [], "");
    }
    session.end();
  }
}

/** @param {any} project */
function narrow(project) {
  const { globTestFiles } = project;
  project.globTestFiles = async (/** @type {unknown[]} */ ...given) => {
    const found = await globTestFiles.apply(project, given);
    if (Array.isArray(found)) return found.filter(wants);
    return Object.fromEntries(Object.entries(found).map(([kind, files]) => [kind, files.filter(wants)]));
  };
}

/** @param {any} task @returns {string} */
function problems(task) {
  return (task.result?.errors ?? []).map(explain).join("\n");
}

/**
 * @param {InstanceType<typeof Session>} session @param {string} file @param {any} task @param {string[]} titles
 * @param {string} unprepared Why a suite around this one could not start.
 */
function suite(session, file, task, titles, unprepared) {
  const broke = problems(task);
  const stopped = unprepared || (isUnprepared(task, "beforeAll") ? broke : "");
  if (broke && !stopped) session.test(file, titles.length > 0 ? titles : ["afterAll"], "failed", broke);
  for (const inner of task.tasks) {
    const path = [...titles, inner.name];
    const state = inner.result?.state;
    if (inner.tasks) suite(session, file, inner, path, stopped);
    else if (state === "fail") {
      session.test(file, path, stopped || isUnprepared(inner, "beforeEach") ? "errored" : "failed", problems(inner));
    } else if (state === "pass") {
      const key = session.test(file, path, inner.fails ? "skipped" : "passed");
      if (inner.result.retryCount > 0) session.record("retried", { key });
    } else if (stopped) session.test(file, path, "errored", stopped);
    else if ([inner.mode, state].some((it) => it === "skip" || it === "todo")) session.test(file, path, "skipped");
    else if (!failsFast) session.test(file, path, "started");
  }
}

/** A hook that throws is never marked as having passed. */
function isUnprepared(/** @type {any} */ task, /** @type {string} */ hook) {
  return ![undefined, "pass"].includes(task.result?.hooks?.[hook]);
}

function attach() {
  const given = process.argv.slice(2);
  if (["list", "bench", "init"].includes(given[0]) || given.some((flag) => /^(-[hv]|--help|--version)$/.test(flag))) return;
  const own = given.some((flag) => flag.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const once = given.includes("--run") ? [] : ["--run"];
  const end = given.includes("--") ? given.indexOf("--") : given.length;
  process.argv.splice(2 + end, 0, ...once, ...own, `--reporter=${join(__dirname, "vitest-reporter.mjs")}`);
  // vitest loads a reporter through its own bundler, which would make a second copy of these modules.
  Object.defineProperty(process, Symbol.for("proofrun.reporter"), { value: Reporter });
  disarm();
}

module.exports = { attach };
