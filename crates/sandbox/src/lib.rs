//! Confines commands, bounds their time and output, and ends their process trees.
