#!/usr/bin/env bash
# Prints the path of a program that the tests, the linters or a release need,
# after installing it under .cache/ if it is missing. Several copies can run at once.
set -euo pipefail

KUBERNETES=1.34
SETUP_ENVTEST=v0.25.3
HELM=4.2.0
GOLANGCI_LINT=2.12.2
ACTIONLINT=1.7.12
GOVULNCHECK=v1.11.0
PROMETHEUS=v0.305.0
COSIGN=3.0.4
SYFT=1.44.0

cache=$(cd "$(dirname "$0")/.." && pwd)/.cache/tools
name=${1:-}

die() { echo "$0: $*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }

# Each from_* function installs a program into $dir/bin from one source. It fails
# if that source is not available, so that the caller can try the next one.

from_conda() {
	have micromamba && micromamba create --yes --quiet --prefix "$dir" --override-channels -c conda-forge "$@"
}

from_go() { GOBIN=$dir/bin go install "$1"; }

from_setup_envtest() {
	local assets
	from_go "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST" &&
		assets=$("$dir/bin/setup-envtest" use "$KUBERNETES.x" --bin-dir "$dir/store" -p path) &&
		chmod -R u+w "$dir/store" &&
		ln -s "$assets"/* "$dir/bin/"
}

# Unpacks the first of the named Debian packages that exists. It does not need
# root, because it installs nothing on the system.
from_debian() {
	have apt-get && mkdir -p "$dir/lists/partial" "$dir/bin" || return
	local apt=(apt-get -qq -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir" -o "APT::Sandbox::User=$(id -un)")
	"${apt[@]}" update || return
	for package; do
		(cd "$dir" && "${apt[@]}" download "$package" 2>/dev/null) && break
	done
	dpkg-deb -x "$dir"/*.deb "$dir/root" && mv "$dir/root/usr/bin/$name" "$dir/bin/" &&
		rm -rf "$dir/lists" "$dir/root" "$dir"/*.deb
}

# Builds a program that "go install" refuses, because the go.mod of its module
# has replace or exclude directives.
from_go_build() {
	mkdir -p "$dir/src" &&
		(cd "$dir/src" && go mod init tool && go get "$1@$2" && go build -o "$dir/bin/" "$1")
}

control_plane() {
	from_conda "kubernetes-server=$KUBERNETES" "kubernetes-client=$KUBERNETES" etcd || from_setup_envtest
}
get_helm() { from_conda "kubernetes-helm=$HELM" || from_go "helm.sh/helm/v4/cmd/helm@v$HELM"; }
get_golangci_lint() {
	from_conda "golangci-lint=$GOLANGCI_LINT" ||
		from_go "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT"
}
get_actionlint() {
	from_conda "actionlint=$ACTIONLINT" || from_go "github.com/rhysd/actionlint/cmd/actionlint@v$ACTIONLINT"
}
get_govulncheck() { from_go "golang.org/x/vuln/cmd/govulncheck@$GOVULNCHECK"; }
get_cosign() { from_conda "cosign=$COSIGN" || from_go "github.com/sigstore/cosign/v3/cmd/cosign@v$COSIGN"; }
get_syft() { from_conda "syft=$SYFT" || from_go "github.com/anchore/syft/cmd/syft@v$SYFT"; }
get_promtool() {
	from_debian promtool prometheus || from_go_build github.com/prometheus/prometheus/cmd/promtool "$PROMETHEUS"
}

# cached KEY INSTALLER prints the path of the program under $cache/KEY, after
# running INSTALLER if it is missing. $cache/KEY is a link that is created only
# when the installer has finished, so that nobody runs a half-installed program.
cached() {
	local link=$cache/$1
	if [[ ! -x $link/bin/$name ]]; then
		mkdir -p "$cache"
		# The lock only saves time. Without flock, each caller downloads its own copy.
		exec 9>"$link.lock"
		if have flock; then flock 9; fi
	fi
	# Another caller may have installed the program while this one waited.
	if [[ ! -x $link/bin/$name ]]; then
		echo "Installing $name under .cache/ (once)" >&2
		work=$(mktemp -d "$link.XXXXXX")
		dir=$work/prefix
		trap 'rm -rf "$work"' EXIT
		if ! "$2" >&2 || [[ ! -x $dir/bin/$name ]]; then die "cannot install $name; $hint"; fi
		trap - EXIT
		ln -sfn "${dir#"$cache"/}" "$link"
	fi
	echo "$link/bin/$name"
}

hint="put it on the PATH"
case $name in
etcd | kube-apiserver | kubectl)
	hint="set KUBEBUILDER_ASSETS to a folder that holds etcd, kube-apiserver and kubectl"
	if [[ -z ${KUBEBUILDER_ASSETS:-} ]]; then
		cached "kubernetes-$KUBERNETES" control_plane
	elif [[ -x $KUBEBUILDER_ASSETS/$name ]]; then
		echo "$(cd "$KUBEBUILDER_ASSETS" && pwd)/$name"
	else
		die "no $name in $KUBEBUILDER_ASSETS; $hint, or unset it"
	fi
	;;
helm) command -v helm || cached "helm-$HELM" get_helm ;;
golangci-lint) command -v golangci-lint || cached "golangci-lint-$GOLANGCI_LINT" get_golangci_lint ;;
actionlint) command -v actionlint || cached "actionlint-$ACTIONLINT" get_actionlint ;;
govulncheck) command -v govulncheck || cached "govulncheck-$GOVULNCHECK" get_govulncheck ;;
promtool) command -v promtool || cached promtool get_promtool ;;
cosign) command -v cosign || cached "cosign-$COSIGN" get_cosign ;;
syft) command -v syft || cached "syft-$SYFT" get_syft ;;
*) die "usage: $0 etcd|kube-apiserver|kubectl|helm|promtool|golangci-lint|actionlint|govulncheck|cosign|syft" ;;
esac
