version: 1
extends: acme/.github              # the repository that holds a central policy
claude_code: 2.1.358               # the version to assume
require: guarded                   # the root's least posture: closed, guarded or declared
reviewers: ["*-auditor"]           # names that are reviewers, whatever the classifier says
workers: [changelog-writer]        # and names that are not
ignore: ["templates/**"]           # paths to leave out
rules:
  no-landing-spot: off             # error, warning or off
approvers: ["@acme/security"]      # users and teams who can let a change through
