# Judges every merge request. Add this job to .gitlab-ci.yml.
proofrun:
  # An image with the project's own toolchain, git and proofrun.
  image: $PROOFRUN_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # To allow a change to tests, a person runs the pipeline with ALLOW_TEST_CHANGE set to GLOB:REASON.
    - >-
      proofrun check --strict --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      ${ALLOW_TEST_CHANGE:+"--allow-test-change=$ALLOW_TEST_CHANGE"}
