"use strict";
// Has a test run again, in the same process, with each mutant that it reached. That spares a start of the runner for each.

// Bound now, since a test may mock them.
const { appendFileSync, readFileSync } = require("node:fs");
const { now } = Date;

/** The milliseconds that one mutant may take. The tests that are left then get a run of their own. */
const BUDGET = 1000;
/** It breaks nothing. As with any mutant, the points that are reached are not recorded. */
const NO_MUTANT = 2 ** 30;

/**
 * @typedef {{ until: number, mutants: [number, number][], old_tests: Record<string, string[]> }} Plan
 * @typedef {{ folder: string, mutant: number, listener?: (point: number) => void, plan?: Plan }} Markers
 */
/** @type {Map<number, number>} */
const spent = new Map();
/** The points of the tests that were repeated with no mutant. @type {Set<number>} */
const repeated = new Set();
/** Those of the tests that then took another path. @type {Set<number>} */
const stateful = new Set();

/** What marked code shares with the probes, if there are mutants to try. @param {any} target @returns {Markers | undefined} */
function markersOf(target) {
  const markers = target[Symbol.for("proofrun.markers")];
  if (markers === undefined) return undefined;
  markers.plan ??= JSON.parse(readFileSync(`${markers.folder}/plan`, "utf8"));
  return markers.plan.mutants.length > 0 && now() / 1000 < markers.plan.until ? markers : undefined;
}

/** One test's runs: the real one, and then those with a mutant. Call `start` before each, and `end` after it. */
class Repeats {
  /** @param {Markers} markers @param {string} file @param {string[]} titles */
  constructor(markers, file, titles) {
    this.markers = markers;
    this.file = file;
    this.name = titles.join(" > ");
    /** @type {Set<number>} */
    this.reached = new Set();
    this.mutant = -1;
    this.limit = Infinity;
    this.started = 0;
    this.steps = this.choose();
  }

  start() {
    let calls = 0;
    this.reached = new Set();
    this.started = now();
    this.activate(this.mutant);
    this.markers.listener = (point) => {
      this.reached.add(point);
      if (++calls % 1024 === 0 && now() - this.started > this.limit) throw new Error("the mutant never ends");
    };
  }

  /** @param {boolean} passed @returns {boolean} Whether to run it again. */
  end(passed) {
    this.activate(-1);
    this.markers.listener = undefined;
    if (this.limit === Infinity) {
      this.limit = 1000 + 10 * (now() - this.started);
      if (!passed) return false;
    }
    const step = this.steps.next(passed);
    this.mutant = step.value ?? -1;
    return !step.done;
  }

  /** @param {number} mutant */
  activate(mutant) {
    this.markers.mutant = mutant;
    Reflect.set(process.env, "PROOFRUN_MUTANT", String(mutant));
  }

  /** Yields each mutant to try, and is told whether the test passed with it. @returns {Generator<number, undefined, boolean>} */
  *choose() {
    const { markers, file, name, reached } = this;
    const plan = /** @type {Plan} */ (markers.plan);
    const own = plan.mutants.filter(([, point]) => reached.has(point));
    if (own.length === 0) return;
    const points = [...reached];
    const caught = new Set(readFileSync(`${markers.folder}/caught`, "utf8").match(/^\d+/gm)?.map(Number));
    // A new test has to show for itself that it notices something.
    let mustNotice = plan.old_tests[file]?.includes(name) === false;
    for (const [mutant, point] of own.sort(([one], [other]) => +caught.has(one) - +caught.has(other))) {
      const before = spent.get(mutant) ?? 0;
      if (now() / 1000 > plan.until || (!mustNotice && (caught.has(mutant) || before > BUDGET))) continue;
      const passed = yield mutant;
      spent.set(mutant, before + now() - this.started);
      const isReached = this.reached.has(point);
      if (!passed || points.some((each) => !repeated.has(each))) {
        // A test that cannot be run twice says nothing.
        if (!(yield NO_MUTANT)) return;
        for (const each of points) repeated.add(each);
        // As at import, what ran only the first time ran for all the tests that follow.
        const once = points.filter((each) => each >= 0 && !this.reached.has(each));
        for (const each of once) appendFileSync(`${markers.folder}/hits`, `${each}\t\t\n`);
        if (once.length > 0) for (const each of points) stateful.add(each);
      }
      // What the first run left, such as a cache, may hide a mutant.
      if (passed && (!isReached || stateful.has(point))) continue;
      mustNotice &&= passed;
      const line = `${mutant}\t${file}\t${name.replace(/\n/g, "\x1e")}\n`;
      appendFileSync(`${markers.folder}/${passed ? "missed" : "caught"}`, line);
    }
  }
}

module.exports = { Repeats, markersOf };
