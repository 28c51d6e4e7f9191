"use strict";
// jest: a reporter, which is added to the project's own once jest has read its configuration.

const { basename, extname, join } = require("node:path");
const { BUILT, Session, disarm, explain, failsFast, forcesExit, literal, narrowed, plan } = require("./session.cjs");

class Reporter {
  constructor() {
    this.session = new Session("jest");
  }

  /** @param {unknown} _test @param {any} file */
  onTestResult(_test, file) {
    const path = file.testFilePath;
    if (file.testExecError) this.session.loadError(path, loadFailure(file));
    for (const test of file.testResults) {
      const titles = [...test.ancestorTitles, test.title];
      const [failure = ""] = test.failureMessages;
      if (test.status === "failed") {
        this.session.test(path, titles, failure.includes("_callCircusHook") ? "errored" : "failed", failure);
      } else if (test.failing) {
        this.session.test(path, titles, "skipped", "expected to fail");
      } else {
        const key = this.session.test(path, titles, test.status === "passed" ? "passed" : "skipped");
        if (test.invocations > 1) this.session.record("retried", { key });
      }
    }
  }

  /** @param {unknown} _contexts @param {any} run */
  onRunComplete(_contexts, run) {
    if (run.wasInterrupted || run.runExecError) this.session.gap(`was interrupted ${explain(run.runExecError ?? "")}`);
    this.session.end();
  }

  getLastError() {}
}

/** A syntax error's own words come after a page of advice. */
function loadFailure(/** @type {any} */ file) {
  const text = String(file.failureMessage ?? explain(file.testExecError));
  return text.replace(/^[^]*?(Details:|Test suite failed to run(?![^]*Details:))/, "");
}

/** A pattern for a file, and for what may have been compiled from it. */
function spellings(/** @type {string} */ file) {
  const compiled = `|${literal(plan.root)}.*${BUILT}(.*/)?${literal(basename(file, extname(file)))}\\.[cm]?js`;
  return literal(file) + (/\.[cm]?tsx?$/.test(file) ? compiled : "");
}

/** @param {any} configs What `readConfigs` gives: the run's settings, and each project's. */
function configure(configs) {
  const own = configs.globalConfig;
  const reporters = [...(own.reporters ?? [["default", {}]]), [__filename, {}]];
  const globalConfig = { ...own, reporters, bail: Number(failsFast), watch: false, watchAll: false, onlyFailures: false };
  // A snapshot that is written on the spot proves nothing.
  if (own.updateSnapshot === "new") globalConfig.updateSnapshot = "none";
  globalConfig.forceExit ||= forcesExit;
  if (narrowed) Object.assign(globalConfig, { passWithNoTests: true, collectCoverage: false });
  if (plan.pattern !== null) globalConfig.testNamePattern ||= plan.pattern;
  const others = plan.files === null ? [] : [`^(?!(${plan.files.map(spellings).join("|")})$)`];
  const projects = configs.configs.map((/** @type {any} */ project) => ({
    ...project,
    ...(project.testRunner?.includes("/jest-circus/") && {
      testRunner: join(__dirname, "node_modules/proofrun/jest-runner.cjs"),
      proofrunRunner: project.testRunner,
    }),
    testPathIgnorePatterns: [...project.testPathIgnorePatterns, ...others],
  }));
  disarm();
  return { ...configs, globalConfig, configs: projects };
}

/** @param {any} jestConfig The exports of `jest-config`. */
function attach(jestConfig) {
  const { readConfigs } = jestConfig;
  jestConfig.readConfigs = async (/** @type {unknown[]} */ ...given) => configure(await readConfigs(...given));
}

module.exports = Object.assign(Reporter, { attach });
