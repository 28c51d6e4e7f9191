// A declaration, so that it can be called before this line is reached, as in a cycle of imports.
/* istanbul ignore next */
function mockProofrun(id, isSwitch) {
  var state = mockProofrun.state || start();
  var run = state.run;
  if (run === undefined) return false;
  if (run.listener) run.listener(isSwitch ? -1 : id);
  if (isSwitch) return run.mutant === id;
  if (run.mutant >= 0 || id < 0) return;
  var worker = state.isVitest && globalThis.__vitest_worker__;
  var test = worker ? worker.current || worker.filepath : state.process[state.key] || state.inherited;
  if (state.seen[id - $first] === test) return;
  state.seen[id - $first] = test;
  state.unwritten += id + "\t" + (worker ? vitestName(worker) : test).replace(/\n/g, "\x1e") + "\n";
  try {
    run.write(run.file, state.unwritten);
    state.unwritten = "";
  } catch (error) {
    // The file system is mocked. The next point tries again.
  }

  function vitestName(worker) {
    var titles = [];
    var task = worker.current && worker.current.type !== "suite" ? worker.current : undefined;
    for (; task && !task.filepath; task = task.suite) if (task.name) titles.unshift(task.name);
    return worker.filepath + "\t" + titles.join(" > ");
  }

  // Holds on to the functions of `fs`, since a test may mock them later.
  function start() {
    var process = globalThis.process;
    var state = (mockProofrun.state = { process: process, seen: [], unwritten: "" });
    state.isVitest = "__vitest_worker__" in globalThis;
    try {
      state.key = globalThis.Symbol.for("proofrun.test");
      state.inherited = process.env.PROOFRUN_TEST || "\t";
      var fs = process.getBuiltinModule ? process.getBuiltinModule("fs") : module["require"]("fs");
      var shared = globalThis.Symbol.for("proofrun.markers");
      var run = process[shared] || {
        folder: "$folder",
        mutant: +(process.env.PROOFRUN_MUTANT || fs.readFileSync("$folder/mutant", "utf8")),
        file: fs.openSync("$folder/hits", "a"),
        write: fs.writeSync,
      };
      globalThis.Object.defineProperty(process, shared, { value: run });
      state.run = run;
    } catch (error) {
      // There is no file system here, so the code runs as it was written.
    }
    return state;
  }
}
mockProofrun(-1);
