"use strict";
// One run of a runner: what it is asked for, and the file of records that it writes.

// Bound now, since a test may have any of these mocked while its result is recorded.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const { join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");
const { stringify } = JSON;

const WORK = resolve(__dirname, "..");
const MESSAGE_LIMIT = 8000;
/** Matches a folder that a compiler writes to. */
const BUILT = "/\\.?(\\w+[-_])?(dist|build|built|out|lib|tmp|compiled)([-_]\\w+)?/(esm/|cjs/)?";

/**
 * @typedef {"passed" | "skipped" | "errored" | "failed"} Outcome
 * @typedef {object} Plan
 * @property {string} root
 * @property {string[] | null} files The only files that need to run.
 * @property {{ file: string | null, name: string }[] | null} tests The only tests that need to run.
 * @property {string | null} pattern Matches at least their titles, when those are joined by spaces.
 * @property {[string, string, string][]} additions A variable, its separator and the item that arms a probe.
 */
/** @type {Plan} */
const plan = JSON.parse(readFileSync(join(WORK, "plan.json"), "utf8"));
/** Whether to stop at the first test that fails. */
const failsFast = existsSync(join(WORK, "fail-fast"));
/** Whether to end with the last test, even if one has left a server open. */
const forcesExit = existsSync(join(WORK, "force-exit"));
const narrowed = plan.files !== null || plan.tests !== null;

/** Takes the probes out of the environment, so that whatever the tests start runs as it always does. */
function disarm() {
  delete process.env.PROOFRUN_PROBE;
  for (const [variable, separator, ours] of plan.additions) {
    const value = process.env[variable] ?? "";
    if (!value.includes(ours)) continue;
    const rest = (value + separator).split(ours + separator).join("").slice(0, -1);
    if (rest) process.env[variable] = rest;
    else delete process.env[variable];
  }
}

/** @param {string} file @returns {string} */
function real(file) {
  try {
    return realpathSync(file);
  } catch {
    return resolve(file);
  }
}

/** @type {Map<string, string>} */
const origins = new Map([["", ""]]);

/** The TypeScript that a test file was compiled from, or else the file itself. Only that is in the repository. */
function origin(/** @type {string} */ file) {
  if (!origins.has(file)) {
    const path = real(file);
    const [, stem, kind] = /^(.*)\.([cm]?)js$/.exec(path.slice(plan.root.length)) ?? [];
    const places = stem === undefined ? [] : ["/", "/src/", "/test/"].map((to) => stem.replace(new RegExp(BUILT), to));
    const sources = places.flatMap((place) => [`${plan.root}${place}.${kind}ts`, `${plan.root}${place}.tsx`]);
    origins.set(file, sources.find(existsSync) ?? path);
  }
  return origins.get(file) ?? file;
}

/** @param {string} file @returns {boolean} */
function wants(file) {
  return plan.files === null || plan.files.includes(origin(file));
}

/** The nearest file of the project's on the stack. */
function caller() {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName() ?? "");
  const names = /** @type {string[]} */ (/** @type {unknown} */ (new Error().stack));
  Error.prepareStackTrace = prepareStackTrace;
  const files = names.map((name) => (name.startsWith("file:") ? fileURLToPath(name) : name));
  return files.find((file) => file.startsWith("/") && !file.startsWith(WORK) && !file.includes("/node_modules/")) ?? "";
}

/** @param {string} text @returns {string} A pattern that matches just that text. */
function literal(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** @param {any} error @returns {string} */
function explain(error) {
  if (typeof error?.message !== "string") return typeof error === "string" ? error : inspect(error);
  return `${error.name ?? "Error"}: ${error.message}`;
}

/** Records are unbuffered, so that whatever ends the process, they say how far it got. */
class Session {
  /** @param {string} runner */
  constructor(runner) {
    this.descriptor = openSync(join(WORK, "out", `${runner}.${process.pid}-${process.hrtime.bigint()}`), "ax");
    this.count = 0;
    this.built = false;
  }

  /** @param {string} kind @param {Record<string, string>} fields */
  record(kind, fields = {}) {
    if (fields.message?.length > MESSAGE_LIMIT) fields.message = fields.message.slice(0, MESSAGE_LIMIT);
    // Half a surrogate pair is legal in a string here, and in no reader's.
    const whole = Object.entries(fields).map(([key, text]) => [key, text.replace(/\p{Surrogate}/gu, "\uFFFD")]);
    writeSync(this.descriptor, `${stringify({ kind, ...Object.fromEntries(whole) })}\n`);
  }

  /**
   * @param {string} file @param {string[]} titles @param {Outcome | "started"} outcome
   * @returns {string} The key under which to say more about this test. Its worst outcome stands.
   */
  test(file, titles, outcome, message = "", key = String(this.count++)) {
    if (file && !this.built && origin(file) !== real(file)) {
      this.built = true;
      this.record("built");
    }
    this.record("test", { key, file: origin(file), name: titles.join(" > "), outcome, message });
    return key;
  }

  /** @param {string} file @param {string} message */
  loadError(file, message) {
    this.record("load-error", { file: origin(file), message });
  }

  /** @param {string} message Goes on from the runner's name. */
  gap(message) {
    this.record("gap", { message });
  }

  end() {
    this.record("end");
  }
}

module.exports = { BUILT, Session, caller, disarm, explain, failsFast, forcesExit, literal, narrowed, origin, plan, real, wants };
