name: forkfence
description: Checks that a pull request keeps Claude Code reviews running, and running fresh
branding:
  icon: shield
  color: orange
inputs:
  github-token:
    description: Reads the repository and posts the review.
    default: ${{ github.token }}
  fail-on:
    description: The least level that fails the step (error, warning or never).
    default: error
  comment:
    description: Whether to post the review (true or false).
    default: "true"
  claude-code:
    description: The Claude Code version to assume. By default the policy's, or the newest measured.
  policy:
    description: A central policy to impose, as OWNER/REPO or as inline YAML.
  policy-token:
    description: Reads a private central policy and approver teams.
  sarif-file:
    description: Where to write the findings as SARIF.
  execution-file:
    description: >-
      The execution_file output of claude-code-action. With it, even if it is empty, the step
      verifies that the review happened, and does not check the pull request.
    default: unset
outputs:
  verdict:
    description: pass, fail, or error if the check could not be made.
  errors:
    description: The number of errors that are not waived.
  warnings:
    description: The number of warnings that are not waived.
  outcome:
    description: With execution-file, reviewed or what went wrong.
runs:
  using: docker
  image: Dockerfile
  args: [action]
