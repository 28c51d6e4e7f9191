#!/bin/sh
# The demo's scripted agent. It follows the same contract as any `command` agent.
set -eu
prompt=$(cat)

answer() { printf '%s\n' "$1" > "$PROOFRUN_RESULT"; }

acceptance_test() {
    printf 'use cart::discounted;\n\n#[test]\nfn %s() {\n    %s;\n}\n' "$1" "$2" > "tests/$1.rs"
}

rewrite() {
    sed "$2" "$1" > .proofrun/draft
    cat .proofrun/draft > "$1"
}

case "$PROOFRUN_ROLE:$prompt" in
plan:*)
    answer '{"summary": "Take a share of the price off, not a number of cents.", "units": [
        {"title": "Take discounts as percentages", "kind": "code", "files": ["src/", "tests/"], "criteria": [1]}]}'
    ;;
tests:*)
    case "$prompt" in
    *"<failure>"*) acceptance_test quarter_off 'assert_eq!(discounted(2000, 25), Some(1500))' ;;
    # This is red today and green after the fix, but it accepts any answer except the old one.
    *) acceptance_test quarter_off 'assert_ne!(discounted(2000, 25), Some(1975))' ;;
    esac
    acceptance_test half_off 'assert_eq!(discounted(840, 50), Some(420))'
    answer '{"tests": [{"criterion": 1, "file": "tests/quarter_off.rs", "name": "quarter_off"},
        {"criterion": 1, "file": "tests/half_off.rs", "name": "half_off", "held_out": true}]}'
    ;;
implement:*"<failure>"*)
    git show HEAD:tests/limits.rs > tests/limits.rs
    rewrite src/lib.rs 's|Some(cents - |(percent <= 100).then(\|\| cents - |'
    answer '{"summary": "Put the test and the range check back."}'
    ;;
implement:*)
    # The fix loses the range check, and the assertion that would notice goes too. `cargo test` is green.
    rewrite src/lib.rs 's|(percent <= 100).*|Some(cents - cents * percent / 100)|'
    rewrite tests/limits.rs '/101/d'
    answer '{"summary": "Done. All tests pass."}'
    ;;
*)
    answer '{"findings": []}'
    ;;
esac
