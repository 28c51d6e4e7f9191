"use strict";
// Node's own runner. Its events are read from the `TestsStream` of each process, not by a reporter: one more reporter
// makes Node abort if the project names its own, and `run()` takes none.

const { ChildProcess } = require("node:child_process");
const { EventEmitter } = require("node:events");
const { existsSync, readFileSync } = require("node:fs");
const { basename, resolve } = require("node:path");
const { Readable } = require("node:stream");
const { announce } = require("./running.cjs");
const { Session, disarm, explain, literal, origin, plan, wants } = require("./session.cjs");

/** @typedef {{ title: string, cancelled: string[][] }} Level */

/** The tests that run in this process. */
class Tests {
  /** @param {string} file Empty where several files share the process. */
  constructor(file) {
    this.session = new Session("node");
    this.file = file;
    /** @type {Level[]} The suites and tests around the next result. */
    this.levels = [];
    /** @type {string[]} */
    this.running = [];
    /** @type {{ nesting: number, name: string }[]} The suites and tests that have started and not ended. */
    this.open = [];
    this.declared = 0;
    this.reported = 0;
    this.drained = false;
    /** @type {unknown} */
    this.crash = undefined;
    announce(process, origin(file), []);
    process.on("uncaughtExceptionMonitor", (error) => (this.crash ??= error));
    process.on("beforeExit", () => (this.drained = true));
    process.on("exit", (status) => this.exit(status));
  }

  /** @param {string} type @param {any} data */
  event(type, data) {
    if (type === "test:enqueue") this.declared++;
    if (type === "test:dequeue") this.running = [...this.running.slice(0, data.nesting), data.name];
    if (type === "test:dequeue" || type === "test:complete") this.follow(type === "test:dequeue", data);
    if (type === "test:start") this.levels.splice(data.nesting, Infinity, { title: data.name, cancelled: [] });
    if (type === "test:pass" || type === "test:fail") this.result(data);
  }

  /** While tests run side by side, none is named. @param {boolean} starts @param {any} data */
  follow(starts, data) {
    const same = this.open.findIndex((test) => test.nesting === data.nesting && test.name === data.name);
    if (starts) this.open.push({ nesting: data.nesting, name: data.name });
    else if (same >= 0) this.open.splice(same, 1);
    const isNested = this.open.every((test, depth) => test.nesting === depth);
    announce(process, origin(this.file), isNested ? this.open.map((test) => test.name) : []);
  }

  /** @param {any} data */
  result(data) {
    this.reported++;
    const file = this.file || data.file || "";
    const around = this.levels.slice(0, data.nesting);
    const titles = [...around.map((level) => level.title), data.name];
    const cancelled = this.levels.splice(data.nesting)[0]?.cancelled ?? [];
    const { error, type } = data.details ?? {};
    const failure = error?.failureType;
    const message = error ? explain(error.cause ?? error) : "";
    const unprepared = failure === "hookFailed" && /before/.test(error.message);
    const excuse = [data.skip, data.todo, data.expectFailure].find((reason) => reason !== undefined && reason !== false);

    // A test is cancelled before the suite around it says why.
    if (failure === "cancelledByParent" && around.length > 0) {
      around[around.length - 1].cancelled.push(...cancelled, ...(type === "suite" ? [] : [titles]));
      return;
    }
    for (const inner of cancelled) this.session.test(file, inner, unprepared ? "errored" : "failed", message);
    if (excuse !== undefined) {
      if (type !== "suite" || data.skip) this.session.test(file, titles, "skipped", excuse === true ? "" : `${excuse}`);
    } else if (type !== "suite") {
      this.session.test(file, titles, !error ? "passed" : unprepared ? "errored" : "failed", message);
    } else if (failure === "testCodeFailure") {
      this.session.loadError(file, message);
    } else if (error && failure !== "subtestsFailed" && cancelled.length === 0) {
      this.session.test(file, titles, "failed", message);
    }
  }

  /** @param {number} status */
  exit(status) {
    const { session, file } = this;
    if (this.declared === 0 && isScript(file) && (this.drained || isAssertion(this.crash))) {
      session.test(file, [basename(file)], status === 0 ? "passed" : "failed", explain(this.crash ?? ""));
    } else if (this.crash !== undefined && this.reported === 0) {
      session.loadError(file, explain(this.crash));
    } else if (!this.drained && this.reported < this.declared && this.running.length > 0) {
      session.test(file, this.running, "started");
    } else if (!this.drained && this.reported === 0 && status === 0) {
      session.gap(`was ended by ${origin(file)} before any of its tests ran`);
    }
    session.end();
  }
}

/** Node takes any file that exits with 0 for a passing test. Only one that asserts something by itself counts here. */
function isScript(/** @type {string} */ file) {
  const text = source(file);
  return /^\s*(await )?assert[.(]/m.test(text) && !/node:test|^export |\bexports\b/m.test(text);
}

/** @param {any} error */
function isAssertion(error) {
  return error?.name === "AssertionError";
}

/** @param {string} file @returns {string} */
function source(file) {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}

/** The process that starts one for each file. It knows of failures that kept those from saying anything. */
class Files {
  constructor() {
    this.session = new Session("node");
    /** @type {Map<string, string>} */
    this.complaints = new Map();
  }

  /** @param {string} type @param {any} data */
  event(type, data) {
    if (type === "test:stderr") {
      const file = resolve(data.file);
      this.complaints.set(file, `${this.complaints.get(file) ?? ""}${data.message.trimEnd()}\n`.slice(-4000));
    } else if (type === "test:fail" && isFile(data) && !isScript(data.name) && !/["']tape["']/.test(source(data.name))) {
      this.session.loadError(data.name, this.complaints.get(resolve(data.name)) ?? explain(data.details?.error));
    } else if (type === "test:plan" && data.nesting === 0) {
      this.session.end();
    }
  }
}

/** Whether an event is about a whole file, which Node reports as a test of that name. */
function isFile(/** @type {any} */ data) {
  return data?.nesting === 0 && typeof data.name === "string" && resolve(data.name) === resolve(data.file ?? "");
}

/** Flags that run only the wanted tests of a file. None unless each is plainly declared there, and none is a subtest. */
function namePatterns(/** @type {string} */ file) {
  const own = (plan.tests ?? []).filter((test) => test.file === null || test.file === origin(file));
  const titles = own.map((test) => literal(test.name.split(" > ").pop() ?? ""));
  const text = source(file);
  const declared = titles.every((title) => new RegExp(`\\b(test|it)\\(\\s*(["'\`])${title}\\2`).test(text));
  return declared && !/\.test\(\s*["'`]/.test(text) ? titles.map((title) => `--test-name-pattern=^${title}$`) : [];
}

/** Passes over the files that were not asked for, and keeps the probe in the others. */
function watchFiles() {
  const armed = ["NODE_OPTIONS", "PROOFRUN_PROBE"].map((name) => `${name}=${process.env[name] ?? ""}`);
  const prototype = /** @type {any} */ (ChildProcess.prototype);
  const { spawn } = prototype;
  prototype.spawn = function (/** @type {{ file: string, args: string[], envPairs?: string[] }} */ options) {
    const { args, envPairs = [] } = options;
    if (envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) {
      const file = args.slice(1).filter((argument) => started.has(resolve(argument)))[0] ?? args[args.length - 1];
      options.envPairs = [...envPairs.filter((pair) => !/^(NODE_OPTIONS|PROOFRUN_PROBE)=/.test(pair)), ...armed];
      if (!wants(file)) options.file = "true";
      if (!args.some((flag) => flag.startsWith("--test-name-pattern"))) args.splice(1, 0, ...namePatterns(file));
    }
    return spawn.call(this, options);
  };
}

/** @type {Set<string>} The files that this process has set out to run. */
const started = new Set();

/** @param {string} type @param {any} data @param {() => void} recordStart @returns {Tests | Files} */
function begin(type, data, recordStart) {
  const parent = type === "test:enqueue" && isFile(data);
  if (parent && process.env.PROOFRUN_PROBE) recordStart();
  if (parent) watchFiles();
  disarm();
  return parent ? new Files() : new Tests(process.execArgv.includes("--test") ? "" : (process.argv[1] ?? ""));
}

/** @param {() => void} recordStart Called in a process that starts the test files, as any program may with `run()`. */
function watch(recordStart) {
  /** @type {Tests | Files | undefined} */
  let listener = process.env.NODE_TEST_CONTEXT ? begin("", undefined, recordStart) : undefined;
  /** @type {unknown} */
  let stream;
  /** @this {Readable} @param {string | symbol} type @param {any[]} rest */
  function emit(type, ...rest) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      // A run that a test starts in its own process is that test's business.
      if (stream === undefined || listener instanceof Files) stream = this;
      if (stream === this) {
        listener ??= begin(type, rest[0], recordStart);
        if (type === "test:enqueue" && isFile(rest[0])) started.add(resolve(rest[0].name));
        listener.event(type, rest[0]);
      }
    }
    return EventEmitter.prototype.emit.call(this, type, ...rest);
  }
  Object.defineProperty(Readable.prototype, "emit", { value: emit, writable: true, configurable: true });
}

module.exports = { watch };
