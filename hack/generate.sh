#!/usr/bin/env bash
# Writes every generated file of the tree that it is run in.
# Usage: generate.sh DIR, where DIR contains controller-gen and helm.
set -euo pipefail
tools=$1
crds=manifests/chart/templates/crds

"$tools/controller-gen" object paths=./api/...

# CRDs are templates, since Helm never upgrades those in crds/. The policy keeps
# them, and with them every user's objects, when the release is removed.
# They are made aside, so that a failure leaves those in the chart alone.
fresh=$(mktemp -d)
trap 'rm -rf "$fresh" manifests/*.yaml.tmp docs/reference/api.md.tmp' EXIT
"$tools/controller-gen" crd paths=./api/v1alpha1/... "output:crd:dir=$fresh"
go run ./hack/apidoc "$fresh" >docs/reference/api.md.tmp
mv docs/reference/api.md.tmp docs/reference/api.md
for crd in "$fresh"/*.yaml; do
	awk '{ gsub(/[{][{]/, "{{ `{{` }}"); print } $0 == "  annotations:" { print "    helm.sh/resource-policy: keep" }' "$crd" >"$crd.tmp"
	mv "$crd.tmp" "$crd"
done
mkdir -p "$crds"
for crd in "$crds"/*.yaml; do
	[ -e "$fresh/${crd##*/}" ] || rm -f "$crd"
done
mv "$fresh"/*.yaml "$crds"

{
	cat <<-'EOT'
		# Rendered from manifests/chart by `make generate`. Do not edit.
		apiVersion: v1
		kind: Namespace
		metadata:
		  name: kubestow-system
		  labels:
		    # The agent mounts host paths.
		    pod-security.kubernetes.io/enforce: privileged
	EOT
	KUBECONFIG=/dev/null "$tools/helm" template kubestow manifests/chart --namespace kubestow-system
} >manifests/install.yaml.tmp
mv manifests/install.yaml.tmp manifests/install.yaml

{
	echo '# Rendered from manifests/chart by `make generate`. Do not edit. It adds to install.yaml from Kubernetes 1.36.'
	KUBECONFIG=/dev/null "$tools/helm" template kubestow manifests/chart --namespace kubestow-system \
		--api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy --show-only templates/dataset-read-only.yaml
} >manifests/since-1.36.yaml.tmp
mv manifests/since-1.36.yaml.tmp manifests/since-1.36.yaml
