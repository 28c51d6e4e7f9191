- id: proofrun
  name: proofrun check
  description: Reject a change that breaks the tests, or that gets them green by weakening them.
  # It judges the commits that are pushed, whose messages may declare a change to tests.
  entry: sh -c 'exec proofrun check --rev "${PRE_COMMIT_TO_REF:-HEAD}" "$@"' --
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true
