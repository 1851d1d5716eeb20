# Generated files: deep copies, the chart's CRDs and manifests/install.yaml.

.PHONY: generate verify-generated

generate: bin/controller-gen bin/helm ## Regenerate deep copies, CRDs and install.yaml.
	@hack/generate.sh "$(CURDIR)/bin"

# It works on a copy, so it changes nothing and needs no clean git tree.
verify-generated: bin/controller-gen bin/helm ## Fail if a generated file is out of date.
	@copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
	cp -R go.mod go.sum api manifests "$$copy"; \
	(cd "$$copy" && "$(CURDIR)/hack/generate.sh" "$(CURDIR)/bin"); \
	diff -ru api "$$copy/api" && diff -ru manifests "$$copy/manifests" || \
		{ echo "Generated files are out of date. Run: make generate" >&2; exit 1; }
