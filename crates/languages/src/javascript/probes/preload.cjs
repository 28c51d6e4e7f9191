"use strict";
// Loaded into each Node process that the test command starts. Every probe waits until its own runner shows itself.

// Taken now, since a runner may change both.
const FOLDER = process.cwd();
const ARGUMENTS = [...process.execArgv, ...process.argv.slice(1)];

if (process.env.PROOFRUN_PROBE && require("node:worker_threads").isMainThread) {
  require("./on-node-test.cjs").watch(recordStart);
  watchModules();
  // A file that Node's runner started may drive any other runner, and that is the file's own business.
  if (!process.env.NODE_TEST_CONTEXT) {
    const program = require("./session.cjs").real(process.argv[1] ?? "");
    if (/\/ava\/(entrypoints\/)?cli\.m?js$/.test(program)) {
      recordStart();
      require("./on-ava.cjs").attach(program);
    }
    if (/\/vitest\/(vitest\.mjs|dist\/cli[\w-]*\.m?js)$/.test(program)) {
      recordStart();
      require("./on-vitest.cjs").attach();
    }
    if (process.execArgv.includes("--test")) recordStart();
    ["UVU_DEFER", "UVU_QUEUE"].forEach(watchForUvu);
    keepShimsFirst();
  }
}

/** Says how this process was started, so that it can be again without the rest of the project's script. */
function recordStart() {
  const names = Array.from((process.env.npm_lifecycle_script ?? "").matchAll(/\b([A-Z_][A-Z\d_]*)=/g), (it) => it[1]);
  const work = `${process.env.PROOFRUN_PROBE}`;
  const own = (/** @type {string} */ name) => process.env[name]?.replace(`--require "${work}/node/preload.cjs"`, "");
  const variables = Object.fromEntries(names.map((name) => [name, own(name)]));
  const start = JSON.stringify({ folder: FOLDER, words: ["node", ...ARGUMENTS], variables });
  require("node:fs").writeFileSync(`${work}/out/start.${process.pid}`, start);
}

/** jest, mocha and tape are known by their modules, since many programs start them: `react-scripts`, `nyc`, `ts-mocha`. */
function watchModules() {
  const prototype = /** @type {any} */ (require("node:module")).prototype;
  const { load } = prototype;
  prototype.load = function (/** @type {string} */ file) {
    const result = load.call(this, file);
    // Node's runner takes a file of tape's for one that has no tests.
    if (file.endsWith("/tape/lib/results.js") && (process.env.PROOFRUN_PROBE || process.env.NODE_TEST_CONTEXT)) {
      if (process.env.PROOFRUN_PROBE) recordStart();
      require("./on-tape.cjs").attach(this.exports);
    }
    if (process.env.PROOFRUN_PROBE) {
      const isJest = file.endsWith("/jest-config/build/index.js");
      if (isJest || /\/mocha\/lib\/mocha\.c?js$/.test(file)) {
        recordStart();
        require(isJest ? "./on-jest.cjs" : "./on-mocha.cjs").attach(this.exports);
      }
    }
    return result;
  };
}

/** uvu may be an ES module, so it is known by the globals that its command and its library set. */
function watchForUvu(/** @type {string} */ name) {
  Object.defineProperty(globalThis, name, {
    configurable: true,
    set(value) {
      Object.defineProperty(globalThis, name, { value, writable: true, enumerable: true });
      if (!process.env.PROOFRUN_PROBE) return;
      recordStart();
      require("./on-uvu.cjs").attach();
    },
  });
}

/** yarn puts a `node` of its own first on PATH, which would not put the probe back after a script's `NODE_OPTIONS=`. */
function keepShimsFirst() {
  const shims = `${process.env.PROOFRUN_PROBE}/bin`;
  const prototype = /** @type {any} */ (require("node:child_process").ChildProcess.prototype);
  const { spawn } = prototype;
  prototype.spawn = function (/** @type {{ envPairs?: string[] }} */ options) {
    options.envPairs = options.envPairs?.map((pair) => {
      const folders = pair.startsWith("PATH=") ? pair.slice("PATH=".length).split(":") : [];
      return folders.includes(shims) ? `PATH=${[shims, ...folders.filter((it) => it !== shims)].join(":")}` : pair;
    });
    return spawn.call(this, options);
  };
}
