#!/usr/bin/env bash
# The pull request gate. action.yml runs it, and gives it the inputs and the event as environment variables.
#
# Those variables and the pull request's files are a stranger's text. So each value becomes one argument of the form
# --flag=value, and only arcmeta prints such text as it is, because arcmeta escapes what the runner would obey.
set -euo pipefail

die() { echo "::error title=arcmeta::$1"; exit 2; }

# inert copies its input so that the runner finds no workflow command in it.
inert() { tr -d '\r' | LC_ALL=C sed 's/^/| /; s/##\[/## [/g'; }

is_inside() { [[ $1/ == "$2"/* ]]; }

# distrust_workspace keeps the pull request from supplying any program that runs here.
distrust_workspace() {
	local entry entries resolved trusted=
	if is_inside "$action" "$workspace"; then
		die "The action is inside the workspace, where the pull request can edit it. Use it as OWNER/REPO@VERSION."
	fi
	IFS=: read -ra entries <<<"$PATH"
	for entry in "${entries[@]}"; do
		if [[ $entry != /* ]] || is_inside "$entry" "$GITHUB_WORKSPACE"; then continue; fi
		resolved=$(cd "$entry" 2>/dev/null && pwd -P) || continue
		is_inside "$resolved" "$workspace" || trusted+=${trusted:+:}$resolved
	done
	PATH=$trusted
}

# find_base sets base to the first parent of the merge commit. The event also names a base commit, but that can be
# older than the one with which GitHub merged.
find_base() {
	local parents
	if [[ $GITHUB_EVENT_NAME != pull_request ]]; then
		die "The gate compares a pull request with its base branch, so it runs only on the event pull_request."
	fi
	if [[ $(git -C "$workspace" rev-parse HEAD 2>/dev/null) != "$GITHUB_SHA" ]]; then
		die "The workspace does not hold the pull request's merge commit. Run actions/checkout first, without ref or path."
	fi
	read -ra parents <<<"$(git -C "$workspace" show --no-patch --format=%P HEAD)"
	if ((${#parents[@]} == 0)); then
		die "The checkout lacks the commit before the change. Give actions/checkout the input fetch-depth: 2."
	fi
	if ((${#parents[@]} != 2)) || [[ ${parents[1]} != "$EVENT_HEAD" ]]; then
		die "The checkout is not the merge of the pull request's last commit. Push again, so that GitHub makes a new one."
	fi
	base=${parents[0]}
}

# check_path NAME PATH refuses an input that is not a path inside the repository.
check_path() {
	if [[ $2 == /* || /$2/ == */../* ]]; then die "The input $1 must be relative to the repository's root, and cannot contain '..'."; fi
}

# add_flags FLAG LINES adds the flag to the array "flags", once for each line that is not empty.
add_flags() {
	local value
	while read -r value; do
		if [[ $value ]]; then flags+=("$1=$value"); fi
	done <<<"$2"
}

# check_out COMMIT FOLDER writes the files of a commit as they are stored. The workspace would not do: its checkout can
# be sparse, and the pull request's .gitattributes can give a file an encoding in which arcmeta does not recognize it.
check_out() {
	local link target
	git init --quiet --template= "$2"
	mkdir "$2/.git/info"
	echo '* -text -ident -filter -working-tree-encoding' >"$2/.git/info/attributes"
	git -C "$2" fetch --quiet --depth=1 --no-tags "$workspace" "$1"
	git -C "$2" checkout --quiet --detach "$1"
	# A link that leaves the repository would show the gate files that the deployment tool never sees.
	find "$2" -type l -print0 | while IFS= read -rd '' link; do
		if ! target=$(realpath "$link" 2>/dev/null) || ! is_inside "$target" "$2"; then rm "$link"; fi
	done
}

# allow_empty MESSAGE ARGUMENT... runs arcmeta, and forgives only the error which says that there is nothing to check.
# A repository needs no policy tests, and a pull request may delete the last policy.
allow_empty() {
	local code=0
	"$work/arcmeta" "${@:2}" 2>"$work/errors" || code=$?
	cat "$work/errors"
	((code == 0)) || { ((code == 2)) && [[ $(tail -n 1 "$work/errors") == "arcmeta: $1"* ]]; }
}

action=$(cd "$GITHUB_ACTION_PATH" && pwd -P)
workspace=$(cd "$GITHUB_WORKSPACE" && pwd -P)
cd "$RUNNER_TEMP"
distrust_workspace
find_base

work=$(mktemp -d "$(pwd -P)/arcmeta.XXXXXXXXXX")
trap 'rm -rf "$work"' EXIT
# The names are random, so that no link can leave a checkout and find its way back in.
before=$(mktemp -d "$work/before.XXXXXXXXXX")
after=$(mktemp -d "$work/after.XXXXXXXXXX")
{
	check_out "$base" "$before"
	check_out "$GITHUB_SHA" "$after"
} 2>&1 | inert

paths=() sides=()
while read -r path; do
	[[ $path ]] || continue
	check_path paths "$path"
	[[ -e $before/$path || -e $after/$path ]] || die "A line of the input paths names nothing, before or after the change."
	# A path that the pull request adds or deletes is an empty folder on the other side.
	for side in "$before" "$after"; do
		[[ -e $side/$path ]] || mkdir -p "$side/$path" 2>&1 | inert
	done
	# The prefix keeps a path from being read as a flag, as standard input or as library:NAME.
	[[ $path == . ]] || path=./$path
	paths+=("$path")
	sides+=("--base=$before/$path" "--base-objects=$before/$path" "--policy=$path" "--filename=$path")
done <<<"$INPUT_PATHS"
((${#paths[@]} > 0)) || die "The input paths is empty."

# The preview cannot show what an edit of these does, and what is unknown does not count as unchanged.
unseen=
changed=$(git -C "$workspace" diff-tree -r --ignore-submodules=none "$base" "$GITHUB_SHA")
if grep -Eq '^:([0-7]+ )?160000 ' <<<"$changed"; then unseen="a submodule"; fi
while IFS= read -rd '' file; do
	if LC_ALL=C grep -qsa '^version https://git-lfs' "$before/$file" "$after/$file"; then unseen="a file in Git LFS"; fi
done < <(git -C "$workspace" diff-tree -r -z --name-only "$base" "$GITHUB_SHA" -- '*.yaml' '*.yml' '*.json' '*.csv' '*.tsv')
chart=$INPUT_CHART
if [[ $chart && $chart != oci://* ]]; then
	check_path chart "$chart"
	# Both sides are rendered with one chart, so a chart from the pull request could hide any change.
	diff -r "$before/$chart" "$after/$chart" >/dev/null 2>&1 || unseen="the chart"
	chart=$before/$chart
fi

# The label stays on the pull request when someone pushes again, so only the event of adding it is an approval.
is_approved=false
if [[ $EVENT_ACTION == labeled && $INPUT_APPROVAL_LABEL && $EVENT_LABEL == "$INPUT_APPROVAL_LABEL" ]]; then is_approved=true; fi

# Go reads only the action's own go.mod. GOFLAGS must not be empty, or Go would take it from its settings file.
GOWORK=off GOFLAGS=-mod=readonly CGO_ENABLED=0 go -C "$action" build -buildvcs=false -o "$work/arcmeta" ./cmd/arcmeta

cd "$after"
flags=()
add_flags --reserved-prefix "$INPUT_RESERVED_PREFIXES"
add_flags --cluster-only-prefix "$INPUT_CLUSTER_ONLY_PREFIXES"
add_flags --exclude-label-propagation-prefix "$INPUT_EXCLUDE_LABEL_PROPAGATION_PREFIXES"
add_flags --allow-reserved-key "$INPUT_ALLOW_RESERVED_KEYS"

# Each check runs even if an earlier one has failed, so that one run shows everything.
failed=
allow_empty "found no policy" lint --output=github "${flags[@]}" "${paths[@]}" || failed+=" Lint failed."
allow_empty "no MetadataPolicyTest found" test "${flags[@]}" "${paths[@]}" || failed+=" The policy tests failed."

add_flags --fail-on "$INPUT_FAIL_ON"
add_flags --namespace "$INPUT_NAMESPACE"
add_flags --assume-arc "$INPUT_ASSUME_ARC"
add_flags --chart "$chart"
if $is_approved; then flags+=(--allow-row-violations); else flags+=(--fail-on-change); fi
code=0
"$work/arcmeta" eval --render --output=summary "${flags[@]}" "${sides[@]}" >>"$GITHUB_STEP_SUMMARY" || code=$?
case $code in
0) ;;
1) failed+=" The preview has a new finding, or a change that is not approved." ;;
*) failed+=" The preview could not be made, and the job's log says why." ;;
esac

if ! $is_approved; then
	if [[ $unseen ]]; then failed+=" The change edits $unseen, which the preview cannot compare."; fi
	if [[ $INPUT_APPROVAL_LABEL && ($unseen || $code == 1) ]]; then
		failed+=" To approve a change, add the approval label. If it is there already, remove it first."
	fi
fi
if [[ $failed ]]; then
	printf '\n**The gate fails.**%s\n' "$failed" >>"$GITHUB_STEP_SUMMARY"
	echo "::error title=arcmeta::${failed# }"
	exit 1
fi
