#!/usr/bin/env bash
# Remakes the README's pictures from forkfence's own Markdown. It needs Chromium and npm.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
forkfence=${FORKFENCE:-$root/target/debug/forkfence}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
npm install --silent --ignore-scripts --prefix "$scratch" marked@15 mermaid@11 github-markdown-css@5

# usage: picture NAME WIDTH,HEIGHT < MARKDOWN
picture() {
  cat >"$scratch/page.html" <<END
<!doctype html><meta charset="utf-8">
<link rel="stylesheet" href="node_modules/github-markdown-css/github-markdown-light.css">
<body class="markdown-body" style="padding: 16px 24px">
$("$scratch/node_modules/.bin/marked" --gfm)
<style>pre:has(.language-mermaid) { background: none } .markdown-body code br { display: inline }</style>
<script src="node_modules/mermaid/dist/mermaid.min.js"></script>
<script>mermaid.run({ querySelector: ".language-mermaid" })</script>
END
  local flags=(--headless --disable-gpu --disable-background-networking --hide-scrollbars --virtual-time-budget=5000)
  if ((EUID == 0)); then flags+=(--no-sandbox); fi
  chromium "${flags[@]}" --user-data-dir="$scratch/profile" --window-size="$2" \
    --screenshot="$root/docs/$1.png" "file://$scratch/page.html" 2>/dev/null
}

cp -r examples/team examples/stray-comma "$scratch"
cd "$scratch/team"
{ "$forkfence" audit --format markdown || true; } | sed -n '/^\*\*[0-9]* reviews:/,/^```$/p' | picture map 940,700

cd "$scratch/stray-comma"
git init -q -b main
sed -i.broken 's/fork)",/fork)"/' .claude/settings.json
git add .claude/agents .claude/settings.json
git -c user.name=Dev -c user.email=dev@example.com commit -qm Start
mv .claude/settings.json.broken .claude/settings.json
{ "$forkfence" check --format markdown || true; } | sed '/^<sub>error/q' | picture review 860,510
