"use strict";
// mocha: listens to its runner, beside whichever reporter the project uses.

const { setTimeout } = require("node:timers");
const { Repeats, markersOf } = require("./mutants.cjs");
const { announce } = require("./running.cjs");
const { Session, disarm, explain, failsFast, forcesExit, narrowed, origin, plan, wants } = require("./session.cjs");

/** One `Mocha` object's run. */
class Run {
  /** @param {any} mocha */
  constructor(mocha) {
    disarm();
    this.mocha = mocha;
    this.session = new Session("mocha");
    this.unloadable = 0;
    /** @type {Map<unknown, string>} The key of each test's records. One that has passed can still fail. */
    this.keys = new Map();
    /** @type {unknown} */
    this.latest = undefined;
    mocha.bail(failsFast);
    mocha.options.bail = failsFast;
    if (narrowed) mocha.options.failZero = false;
    if (plan.pattern !== null && !mocha.options.grep) mocha.grep(new RegExp(plan.pattern));
  }

  /** Loads one file at a time, since mocha gives up on all of them at the first that throws. */
  async load(/** @type {() => Promise<void>} */ loadFiles) {
    const { mocha } = this;
    const { files } = mocha;
    for (const file of files) {
      mocha.files = [file];
      await loadFiles().catch((error) => {
        // A `describe` that threw is still open, and would take in the next file's tests.
        mocha.ui(mocha.options.ui);
        if (!wants(file)) return;
        console.error(error);
        this.unloadable++;
        this.session.loadError(file, explain(error));
      });
    }
    mocha.files = files;
  }

  /** Every file is loaded, since any of them may hold root hooks or set globals. Then the unwanted tests are dropped. */
  narrow(/** @type {any} */ suite) {
    suite.tests = suite.tests.filter((/** @type {any} */ test) => !test.file || wants(test.file));
    suite.suites.forEach((/** @type {any} */ inner) => this.narrow(inner));
  }

  /** @param {any} test @param {import("./session.cjs").Outcome | "started"} outcome @param {string} message */
  result(test, outcome, message = "") {
    // Each retry is a copy of the first test, which it names from mocha 7 on.
    const isRetry = test.currentRetry?.() > 0;
    const first = (test.retriedTest ? test.retriedTest() : isRetry && this.latest) || test;
    this.latest = first;
    const key = this.session.test(test.file ?? "", titlesOf(test), outcome, message, this.keys.get(first));
    this.keys.set(first, key);
    if (isRetry) this.session.record("retried", { key });
  }

  /** @param {any} hook @param {string} message */
  hookFailed(hook, message) {
    const tests = testsOf(hook.parent).filter((test) => !test.state && !test.isPending?.());
    // mocha passes over the rest of the suite.
    for (const test of tests) this.result(test, "errored", message);
    if (tests.length === 0) this.result(hook, "failed", message);
  }

  /** @param {any} runner */
  listen(runner) {
    // Under `--parallel`, each event brings its own copy of a test, and only once that has ended.
    if (!runner.isParallelMode?.()) {
      runner.on("test", (/** @type {any} */ test) => {
        this.result(test, "started");
        announce(process, origin(test.file ?? ""), titlesOf(test));
      });
      runner.on("test end", () => announce(process, "", []));
      repeatWithMutants(runner);
    }
    runner.on("pass", (/** @type {any} */ test) => this.result(test, "passed"));
    runner.on("pending", (/** @type {any} */ test) => this.result(test, "skipped"));
    runner.on("fail", (/** @type {any} */ failed, /** @type {unknown} */ error) => {
      if (failed.type === "hook") this.hookFailed(failed, explain(error));
      else this.result(failed, "failed", explain(error));
    });
    runner.on("end", () => {
      if (runner._abort) this.session.gap("gave up before it had run every test");
      this.session.end();
    });
  }
}

/** Has each test run again with its mutants, as mocha retries one that fails. A hook never gets one: it would end the suite. */
function repeatWithMutants(/** @type {any} */ runner) {
  const { runTest } = runner;
  /** @type {InstanceType<typeof Repeats> | undefined} */
  let repeats;
  /** @type {Set<number>} */
  let inHooks = new Set();
  runner.on("test", () => {
    const markers = markersOf(process);
    if (markers) markers.listener = (point) => void inHooks.add(point);
  });
  runner.runTest = function (/** @type {(error?: unknown) => void} */ done) {
    const { test } = this;
    if (!test.currentRetry) return runTest.call(this, done);
    const isReal = test.currentRetry() === 0;
    if (isReal) {
      const markers = test.retries() > 0 ? undefined : markersOf(process);
      repeats = markers && new Repeats(markers, origin(test.file ?? ""), titlesOf(test));
    }
    const [own, skipped] = [repeats, inHooks];
    inHooks = new Set();
    if (own === undefined) return runTest.call(this, done);
    own.start();
    return runTest.call(this, (/** @type {unknown} */ error) => {
      skipped.forEach((point) => own.reached.delete(point));
      const again = own.end(!error && !test.pending);
      test.retries(again ? Infinity : -1);
      done(again ? new Error("to be run again") : isReal ? error : undefined);
    });
  };
}

/** @param {any} test @returns {string[]} mocha has `titlePath` from version 4 on. */
function titlesOf(test) {
  return test.titlePath?.() ?? (test.parent ? [...titlesOf(test.parent), test.title] : []);
}

/** @param {any} suite @returns {any[]} */
function testsOf(suite) {
  return [...(suite?.tests ?? []), ...(suite?.suites ?? []).flatMap(testsOf)];
}

/** @param {any} exported What mocha's main module exports. */
function attach(exported) {
  const { prototype } = exported.default ?? exported;
  const { loadFilesAsync, run } = prototype;
  /** @type {Run | undefined} */
  let first;
  /** A run that a test starts in this process is that test's business. */
  const probe = (/** @type {any} */ mocha) => {
    if (first === undefined && process.env.PROOFRUN_PROBE) first = new Run(mocha);
    return first?.mocha === mocha ? first : undefined;
  };
  prototype.loadFilesAsync = function (/** @type {unknown[]} */ ...given) {
    const loadFiles = () => loadFilesAsync.apply(this, given);
    return probe(this)?.load(loadFiles) ?? loadFiles();
  };
  prototype.run = function (/** @type {((failures: number) => void) | undefined} */ done) {
    const own = probe(this);
    if (own === undefined) return run.call(this, done);
    own.narrow(this.suite);
    if (this.options.parallel) this.files = this.files.filter(wants);
    // The reporter is the first to be given the runner, before any event.
    const Reporter = this._reporter;
    this._reporter = function (/** @type {unknown} */ runner, /** @type {unknown} */ options) {
      own.listen(runner);
      return new Reporter(runner, options);
    };
    return run.call(this, (/** @type {number} */ failures) => {
      done?.(failures + own.unloadable);
      if (forcesExit) setTimeout(() => process.exit(), 100).unref();
    });
  };
}

module.exports = { attach };
