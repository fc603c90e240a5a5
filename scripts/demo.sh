#!/bin/sh
# Launches a real program through the pipeline, with made-up secrets and a throwaway home, and shows what reached it.
set -eu
command="$(cd "$(dirname "$0")/.." && pwd)/bin/bernstein-supervisor.js"
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd "$home"

run() {
  printf '\n$ bernstein-supervisor run %s\n' "$*"
  env -i PATH="$(dirname "$(command -v node)"):/usr/bin:/bin" HOME="$home" \
    ANTHROPIC_API_KEY=made-up GH_TOKEN=made-up AWS_SECRET_ACCESS_KEY=made-up DATABASE_URL=made-up \
    "$command" run "$@"
}

echo 'The caller has ANTHROPIC_API_KEY, GH_TOKEN, AWS_SECRET_ACCESS_KEY and DATABASE_URL.'
run --role researcher --key ANTHROPIC_API_KEY --dry-run -- env
run --role researcher --key ANTHROPIC_API_KEY -- env
