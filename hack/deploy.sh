#!/usr/bin/env bash
# Installs or upgrades the chart in the current context, with the given image.
# Usage: deploy.sh HELM IMAGE [HELM FLAG...]
set -euo pipefail
export LC_ALL=C
helm=$1 image=$2
shift 2

refuse() {
	echo "make deploy: $1" >&2
	echo "Give IMAGE=REPOSITORY:TAG, REPOSITORY@sha256:DIGEST or REPOSITORY:TAG@sha256:DIGEST." >&2
	exit 2
}

[[ -n $image ]] || refuse "IMAGE is not set."
repository=$image tag='' digest=''
if [[ $repository == *@* ]]; then
	digest=${repository#*@} repository=${repository%%@*}
	[[ $digest =~ ^sha256:[0-9a-f]{64}$ ]] || refuse "'$digest' is not a digest."
fi
# A colon before the last slash is a registry's port.
if [[ ${repository##*/} == *:* ]]; then
	tag=${repository##*:} repository=${repository%:*}
	[[ $tag =~ ^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$ ]] || refuse "'$tag' is not a tag."
fi
registry='([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(:[0-9]+)?'
part='[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*'
[[ $repository =~ ^($registry/)?$part(/$part)*$ ]] || refuse "'$repository' is not a repository."
[[ -n $tag$digest ]] || refuse "'$image' has neither a tag nor a digest."

# An upgrade keeps the values that were set before, so both the tag and the digest are given even if empty.
exec "$helm" upgrade --install kubestow "$(dirname "$0")/../manifests/chart" \
	--namespace kubestow-system --create-namespace --reset-then-reuse-values --wait \
	--set-string "image.repository=$repository,image.tag=$tag,image.digest=$digest" "$@"
