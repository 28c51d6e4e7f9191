//! Judges a git tree against its base by running its checks.
