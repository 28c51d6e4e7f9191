//! Bad usage, input and configuration exit 2, with the cause and the next step.

use crate::stage::Stage;

#[test]
fn an_unknown_flag_is_refused() {
    let done = Stage::new().proofrun(&["--max-iterations", "5"]).expect(2);
    assert!(done.stderr.contains("--max-iterations"));
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_temporal_says_how_to_get_workers() {
    for args in [["submit", "-m", "A ticket"], ["worker", "--store", "file:///nowhere"], ["ls", "--temporal", "host:1"]]
    {
        assert!(Stage::new().proofrun(&args).expect(2).stderr.contains("--features temporal"));
    }
}
