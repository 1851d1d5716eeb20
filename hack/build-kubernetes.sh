#!/usr/bin/env bash
# Compiles programs of a Kubernetes release other than the one in hack/tools.
# Usage: build-kubernetes.sh RELEASE LDFLAGS OUTPUT, such as: v1.34.4 '-s -w' bin/kubernetes-v1.34.4/kubelet
#
# The module that it needs is derived from the release's own go.mod, so the
# dependencies are the release's, and Go's checksum database vouches for each.
set -euo pipefail
release=$1 ldflags=$2 program=${3##*/}
mkdir -p "${3%/*}"
output=$(cd "${3%/*}" && pwd)
module=$output/.module-$release

if [[ ! -d $module ]]; then
	fresh=$(mktemp -d "$module.XXXXXX")
	trap 'rm -rf "$fresh"' EXIT
	cd "$fresh"
	go mod init kubernetes 2>/dev/null
	upstream=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$release")
	# The release's language version, which also selects the runtime's defaults.
	go mod edit -go="$(awk '$1 == "go" { print $2 }' "$upstream")" -require="k8s.io/kubernetes@$release"
	# It names its staging modules at v0.0.0, so each needs its published version.
	awk -v version="v0.${release#v1.}" '$3 ~ /^\.\/staging\// { print "-replace=" $1 "=" $1 "@" version }' "$upstream" | xargs go mod edit
	mv "$fresh" "$module"
fi
go -C "$module" build -mod=mod -ldflags "$ldflags" -o "$output/$program" "k8s.io/kubernetes/cmd/$program"
touch "$output/$program"
