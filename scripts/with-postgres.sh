#!/usr/bin/env bash
# Runs a command with FORKFENCE_TEST_POSTGRES naming a throwaway PostgreSQL on loopback. Run it as root.
set -euo pipefail
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
port=$((20000 + RANDOM % 10000))
dir=$(mktemp -d)
chown postgres "$dir"
as_postgres() { (cd "$dir" && runuser -u postgres -- "$@" >/dev/null); }
trap 'as_postgres "$bin/pg_ctl" -D "$dir/data" -m immediate stop; rm -rf "$dir"' EXIT
as_postgres "$bin/initdb" -D "$dir/data" --auth trust --no-sync
as_postgres "$bin/pg_ctl" -D "$dir/data" -l "$dir/log" -o "-h 127.0.0.1 -p $port -k $dir -N 300" start
FORKFENCE_TEST_POSTGRES=postgres://postgres@127.0.0.1:$port "$@"
