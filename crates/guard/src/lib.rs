//! Reads syntax trees to tell whether a change weakens tests or games them.
