- id: forkfence
  name: forkfence
  description: Says when a commit lets Claude Code hand a review to a fork.
  entry: native/pre-commit.sh
  language: script
  pass_filenames: false
  always_run: true
