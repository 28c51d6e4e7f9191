//! One file for each test runner.
