name: proofrun check
description: Reject a change that breaks the tests, or that gets them green by weakening them.
branding:
  icon: check-circle
  color: green

inputs:
  base:
    description: The branch or commit to compare with. By default, what the pull request, merge queue or push starts from.
    default: ""
  strict:
    description: Ignore Test-Change trailers, which the change's author wrote. true or false.
    default: "true"
  allow-test-change:
    description: Changes to existing tests that a person allows, one GLOB:REASON a line.
    default: ""
  label:
    description: A label by which a person allows any change to tests. It counts when it is added, and with an approval of the head commit.
    default: ""
  token:
    description: Reads the pull request's reviews, where an approval allows tests to expect other values. Empty turns that off.
    default: ${{ github.token }}
  test:
    description: The test command, where the base has none yet.
    default: ""
  proof:
    description: require, to reject a change that its tests do not prove, or off. By default, as proofrun.toml says.
    default: ""
  sarif:
    description: A file to write the findings to, as SARIF 2.1.0.
    default: ""
  sandbox:
    description: Confine the project's commands. true or false.
    default: "true"
  program:
    description: The path of an installed proofrun. By default, this action's own version is built with cargo.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: .

runs:
  using: composite
  steps:
    - id: review
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        PULL_AUTHOR: ${{ github.event.pull_request.user.login }}
      run: bash "$GITHUB_ACTION_PATH/scripts/approval.sh"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_ALLOW_TEST_CHANGE: ${{ inputs.allow-test-change }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_PROOF: ${{ inputs.proof }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_PROGRAM: ${{ inputs.program }}
        INPUT_LABEL: ${{ inputs.label }}
        APPROVER: ${{ steps.review.outputs.approver }}
        LABEL_ADDED: ${{ github.event.action == 'labeled' && github.event.label.name == inputs.label }}
        HAS_LABEL: ${{ contains(github.event.pull_request.labels.*.name, inputs.label) }}
        PULL_BASE: ${{ github.event.pull_request.base.ref }}
        QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        PUSH_BEFORE: ${{ github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
