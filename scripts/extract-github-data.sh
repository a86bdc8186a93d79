#!/usr/bin/env bash
# Rewrites tests/data/github from GitHub's published OpenAPI description, webhook examples and GraphQL schema.
set -euo pipefail
out=$(cd "$(dirname "$0")/../tests/data/github" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
npm install --silent --ignore-scripts --prefix . @octokit/openapi@24.0.0 @octokit/webhooks-examples@7.6.1 \
  @octokit/graphql-schema@16.0.0

operations='[
  "apps/create-from-manifest", "apps/create-installation-access-token", "apps/list-webhook-deliveries",
  "apps/redeliver-webhook-delivery", "checks/create", "checks/list-for-ref", "checks/update", "git/get-blob",
  "git/get-tree", "issues/list-events", "pulls/create-review", "pulls/create-review-comment", "pulls/get",
  "pulls/list", "pulls/list-files", "pulls/list-review-comments", "pulls/list-reviews", "pulls/update-review",
  "pulls/update-review-comment", "repos/compare-commits-with-basehead", "repos/get-branch",
  "repos/get-branch-rules", "repos/get-content", "repos/list-activities", "repos/list-for-org",
  "repos/list-pull-requests-associated-with-commit", "teams/get-by-name", "teams/get-membership-for-user-in-org",
  "users/get-authenticated", "actions/get-workflow-run", "actions/list-workflow-runs", "actions/re-run-workflow",
  "git/list-matching-refs", "repos/list-commits", "repos/create-org-ruleset", "repos/create-repo-ruleset",
  "git/create-tree", "git/create-commit", "git/create-ref", "git/update-ref", "pulls/create", "pulls/update",
  "repos/codeowners-errors", "issues/list-comments"
]'
jq --argjson wanted "$operations" -c '
  . as $spec
  | def resolved: if ."$ref" then ."$ref" as $ref | $spec | getpath($ref | ltrimstr("#/") | split("/")) else . end;
    def inlined: walk(if type == "object" and ."$ref" then resolved | inlined else . end);
    .paths | to_entries[] | .key as $path | .value | to_entries[]
  | select(.value.operationId as $id | $wanted | index($id))
  | {
      id: .value.operationId, method: (.key | ascii_upcase), path: $path,
      query: [.value.parameters[]? | resolved | select(.in == "query") | .name],
      body: (.value.requestBody.content."application/json".schema
        | inlined
        | walk(if type == "object" then with_entries(select((.key | IN("description", "example") | not) or (.value | type == "object"))) else . end))
    }' node_modules/@octokit/openapi/generated/api.github.com.json >"$out/operations.jsonl"

jq -c '
  .[] | select(.name | IN("pull_request", "pull_request_review", "push", "merge_group", "check_run"))
  | {event: .name, payload: (.examples | map(select(.action | IN(null, "opened", "submitted", "checks_requested", "rerequested"))) | first)}
  ' node_modules/@octokit/webhooks-examples/api.github.com/index.json >"$out/events.jsonl"

# The types that our queries reach, each with those of its fields that lead to no other.
types='[
  "Query", "Mutation", "Repository", "User", "GitObject", "Blob", "Tree", "TreeEntry", "MinimizeCommentInput",
  "MinimizeCommentPayload", "ReportedContentClassifiers", "GitObjectID", "String", "Int", "Boolean", "ID"
]'
jq --argjson kept "$types" -r '
  def named: .name // (.ofType | named);
  def shown: if .kind == "NON_NULL" then "\(.ofType | shown)!" elif .kind == "LIST" then "[\(.ofType | shown)]" else .name end;
  def is_kept: .type | named | IN($kept[]);
  def typed: "\(.name): \(.type | shown)";
  def field: "  \(.name)\(.args // [] | map(typed) | if length > 0 then "(\(join(", ")))" else "" end): \(.type | shown)";
  (.data // .).__schema.types[] | select(.name | IN($kept[]) and (IN("String", "Int", "Boolean", "ID") | not))
  | if .kind == "SCALAR" then "scalar \(.name)"
    elif .kind == "ENUM" then "enum \(.name) { \(.enumValues | map(.name) | join(" ")) }"
    else "\({OBJECT: "type", INTERFACE: "interface", INPUT_OBJECT: "input"}[.kind]) \(.name)"
      + (.interfaces // [] | map(.name | select(IN($kept[])) | " implements \(.)") | join("")) + " {\n"
      + (.fields // .inputFields | map(select(is_kept and (.args // [] | all(is_kept))) | field) | join("\n")) + "\n}"
    end' node_modules/@octokit/graphql-schema/schema.json >"$out/schema.graphql"
cp node_modules/@octokit/openapi/LICENSE "$out/LICENSE"
