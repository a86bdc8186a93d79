#!/usr/bin/env bash
# Rewrites tests/data/github from GitHub's published OpenAPI description and webhook examples.
set -euo pipefail
out=$(cd "$(dirname "$0")/../tests/data/github" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
npm install --silent --ignore-scripts --prefix . @octokit/openapi@24.0.0 @octokit/webhooks-examples@7.6.1

operations='[
  "apps/create-from-manifest", "apps/create-installation-access-token", "apps/list-webhook-deliveries",
  "apps/redeliver-webhook-delivery", "checks/create", "checks/list-for-ref", "checks/update", "git/get-blob",
  "git/get-tree", "issues/list-events", "pulls/create-review", "pulls/create-review-comment", "pulls/get",
  "pulls/list", "pulls/list-files", "pulls/list-review-comments", "pulls/list-reviews", "pulls/update-review",
  "pulls/update-review-comment", "repos/compare-commits-with-basehead", "repos/get-branch",
  "repos/get-branch-rules", "repos/get-content", "repos/list-activities", "repos/list-for-org",
  "repos/list-pull-requests-associated-with-commit", "teams/get-by-name", "teams/get-membership-for-user-in-org",
  "users/get-authenticated"
]'
jq --argjson wanted "$operations" -c '
  . as $spec
  | def resolved: if ."$ref" then ."$ref" as $ref | $spec | getpath($ref | ltrimstr("#/") | split("/")) else . end;
    .paths | to_entries[] | .key as $path | .value | to_entries[]
  | select(.value.operationId as $id | $wanted | index($id))
  | {
      id: .value.operationId, method: (.key | ascii_upcase), path: $path,
      query: [.value.parameters[]? | resolved | select(.in == "query") | .name],
      body: (.value.requestBody.content."application/json".schema
        | walk(if type == "object" then resolved else . end)
        | walk(if type == "object" then with_entries(select((.key | IN("description", "example") | not) or (.value | type == "object"))) else . end))
    }' node_modules/@octokit/openapi/generated/api.github.com.json >"$out/operations.jsonl"

jq -c '
  .[] | select(.name | IN("pull_request", "pull_request_review", "push", "merge_group", "check_run"))
  | {event: .name, payload: (.examples | map(select(.action | IN(null, "opened", "submitted", "checks_requested", "rerequested"))) | first)}
  ' node_modules/@octokit/webhooks-examples/api.github.com/index.json >"$out/events.jsonl"
cp node_modules/@octokit/openapi/LICENSE "$out/LICENSE"
