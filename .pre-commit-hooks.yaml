- id: forkfence
  name: forkfence
  description: Says when a commit lets Claude Code hand a review to a fork.
  entry: forkfence check --base HEAD
  language: rust
  pass_filenames: false
  always_run: true
