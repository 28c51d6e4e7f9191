"use strict";
// Tells code with hit markers which test is running: in this process by a property, and in its children by a variable.

const KEY = Symbol.for("proofrun.test");

/**
 * @param {NodeJS.Process} target
 * @param {string} file Empty where what happens now may matter to the tests of any file.
 * @param {string[]} titles Empty outside a test.
 */
function announce(target, file, titles) {
  const value = `${file}\t${titles.join(" > ").replace(/\0/g, "").slice(0, 4000)}`;
  Object.defineProperty(target, KEY, { value, configurable: true });
  // A test may have frozen the environment.
  Reflect.set(target.env ?? {}, "PROOFRUN_TEST", value);
}

module.exports = { announce };
