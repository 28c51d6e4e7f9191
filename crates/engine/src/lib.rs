//! Folds a run's history into a state and picks the next step, without I/O.
