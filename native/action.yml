name: forkfence (native)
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
    value: ${{ steps.check.outputs.verdict }}
  errors:
    description: The number of errors that are not waived.
    value: ${{ steps.check.outputs.errors }}
  warnings:
    description: The number of warnings that are not waived.
    value: ${{ steps.check.outputs.warnings }}
  outcome:
    description: With execution-file, reviewed or what went wrong.
    value: ${{ steps.check.outputs.outcome }}
runs:
  using: composite
  steps:
    - id: release
      shell: bash
      run: |
        echo "key=$(bash "$GITHUB_ACTION_PATH/binary.sh" key)" >>"$GITHUB_OUTPUT"
        bash "$GITHUB_ACTION_PATH/binary.sh" download "$RUNNER_TEMP/forkfence"
        if [[ -d $RUNNER_TEMP/forkfence ]]; then echo found=true >>"$GITHUB_OUTPUT"; fi
    - id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/forkfence
        key: ${{ steps.release.outputs.key }}
    - if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/binary.sh" build "$RUNNER_TEMP/forkfence"
    # Saved before the check, since a job that fails saves nothing afterwards.
    - if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/forkfence
        key: ${{ steps.release.outputs.key }}
    - id: check
      shell: bash
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_CLAUDE_CODE: ${{ inputs.claude-code }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_POLICY_TOKEN: ${{ inputs.policy-token }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_EXECUTION_FILE: ${{ inputs.execution-file }}
      run: '"$RUNNER_TEMP/forkfence/forkfence" action'
