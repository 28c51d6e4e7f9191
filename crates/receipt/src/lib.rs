//! Signed statements of what the gate saw.
