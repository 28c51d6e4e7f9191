//! Detects a project's components and reads each test's outcome from its runner.
