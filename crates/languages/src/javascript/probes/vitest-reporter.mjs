// Hands vitest the class that on-vitest.cjs left for it.
export default Reflect.get(process, Symbol.for("proofrun.reporter"));
