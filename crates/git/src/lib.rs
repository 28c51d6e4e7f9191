//! Git plumbing that trusts nothing in a worktree.
