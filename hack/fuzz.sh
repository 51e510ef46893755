#!/usr/bin/env bash
# Runs every fuzz target in turn, each for the given time.
set -euo pipefail
cd "$(dirname "$0")/.."
duration=${1:?usage: $0 DURATION}

# "go test -list" prints the matching names of a package, and then "ok PACKAGE".
# awk turns that into one line "PACKAGE NAME" for each fuzz target.
targets=$(go test -list '^Fuzz' ./... |
	awk '/^Fuzz/ { found[n++] = $1 } /^ok/ { for (i = 0; i < n; i++) print $2, found[i]; n = 0 }')
[[ -n $targets ]] || { echo "No fuzz target found." >&2; exit 1; }

status=0
while read -r package target; do
	echo "== $target in $package, for $duration"
	go test -run '^$' -fuzz "^$target\$" -fuzzminimizetime 2s -fuzztime "$duration" "$package" </dev/null || status=1
done <<<"$targets"
exit $status
