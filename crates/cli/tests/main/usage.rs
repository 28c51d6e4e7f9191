//! Bad usage, input and configuration exit 2, with the cause and the next step.

use crate::stage::Stage;

#[test]
fn an_unknown_flag_is_refused() {
    let done = Stage::new().proofrun(&["--max-iterations", "5"]).expect(2);
    assert!(done.stderr.contains("--max-iterations"));
}
