# shellcheck shell=bash
# Sourced by the tests that are shell scripts. They get SOURCE, BUILD, CMAKE and CXX from CTest,
# and run in a new folder outside both trees.
set -euo pipefail
unset PLINALG_BACKEND PLINALG_PLUGIN_PATH DESTDIR
export PLINALG_TUNING=off
PATH=$(dirname "$CMAKE"):$PATH

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

skip() {
  echo "skipped: $*"
  exit 77
}

need() {
  for tool; do command -v "$tool" >/dev/null || skip "$tool is not installed"; done
}

# expect PATTERN COMMAND...: the command succeeds, and a line of its output matches.
expect() {
  local output
  output=$("${@:2}" 2>&1) || fail "${*:2} failed: $output"
  grep -qE -- "$1" <<<"$output" || fail "${*:2} printed no '$1': $output"
}

# reject PATTERN COMMAND...: the command succeeds, and no line of its output matches.
reject() {
  local output
  output=$("${@:2}" 2>&1) || fail "${*:2} failed: $output"
  ! grep -E -- "$1" <<<"$output" || fail "${*:2} printed '$1'"
}
