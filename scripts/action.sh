#!/usr/bin/env bash
# The body of the GitHub Action. action.yml passes each input as a variable, so that none is ever read as shell.
set -euo pipefail

# A misspelt value must not switch a safeguard off.
is_on() {
  case "$2" in
    true) return 0 ;;
    false) return 1 ;;
    *) echo "::error::the input $1 must be true or false" && exit 2 ;;
  esac
}

if [[ -n $INPUT_BASE ]]; then
  base=$INPUT_BASE
elif [[ -n ${GITHUB_BASE_REF:-$PULL_BASE} ]]; then
  base=refs/remotes/origin/${GITHUB_BASE_REF:-$PULL_BASE}
elif [[ -n $QUEUE_BASE ]]; then
  base=$QUEUE_BASE
elif [[ $GITHUB_REF == "refs/heads/$DEFAULT_BRANCH" && $PUSH_BEFORE =~ [1-9a-f] ]]; then
  base=$PUSH_BEFORE
else
  base=${DEFAULT_BRANCH:+refs/remotes/origin/$DEFAULT_BRANCH}
fi

arguments=(check ${base:+"--base=$base"} ${INPUT_TEST:+"--test=$INPUT_TEST"} ${INPUT_SARIF:+"--sarif=$INPUT_SARIF"})
if is_on strict "$INPUT_STRICT"; then arguments+=(--strict); fi
is_on sandbox "$INPUT_SANDBOX" || arguments+=(--no-sandbox)
case "$INPUT_PROOF" in
  require) arguments+=(--require-proof) ;;
  off) arguments+=(--no-proof) ;;
  "") ;;
  *) echo "::error::the input proof must be require, off or empty" && exit 2 ;;
esac
while read -r line; do
  line=${line%$'\r'}
  [[ -z $line ]] || arguments+=("--allow-test-change=$line")
done <<<"$INPUT_ALLOW_TEST_CHANGE"
[[ -z $APPROVER ]] || arguments+=("--allow-new-expectations=approved by $APPROVER")
# A label that is only left from an earlier commit says nothing of this one.
if [[ -n $INPUT_LABEL && ($LABEL_ADDED == true || $HAS_LABEL == true && -n $APPROVER) ]]; then
  arguments+=("--allow-test-change=**:allowed with the label $INPUT_LABEL")
fi

program=$INPUT_PROGRAM
if [[ -z $program ]]; then
  # Built from the action's own folder: the toolchain file and cargo settings of the change must not shape its judge.
  (cd "$GITHUB_ACTION_PATH" && cargo install --locked --path crates/cli --root "$RUNNER_TEMP/proofrun")
  program=$RUNNER_TEMP/proofrun/bin/proofrun
fi
exec "$program" "${arguments[@]}"
