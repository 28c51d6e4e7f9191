//! The hash-chained record of every run, in SQLite.
