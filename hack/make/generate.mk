# Generated files: deep copies, the chart's CRDs, manifests/install.yaml and docs/reference/api.md.

.PHONY: generate verify-generated

generate: bin/controller-gen bin/helm ## Regenerate deep copies, CRDs, install.yaml and the API reference.
	@hack/generate.sh "$(CURDIR)/bin"

# It works on a copy, so it changes nothing and needs no clean git tree.
verify-generated: bin/controller-gen bin/helm ## Fail if a generated file is out of date.
	@copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; \
	cp -R go.mod go.sum api docs manifests "$$copy"; \
	mkdir "$$copy/hack"; cp -R hack/apidoc "$$copy/hack"; \
	(cd "$$copy" && "$(CURDIR)/hack/generate.sh" "$(CURDIR)/bin"); \
	diff -ru api "$$copy/api" && diff -ru docs "$$copy/docs" && diff -ru manifests "$$copy/manifests" || \
		{ echo "Generated files are out of date. Run: make generate" >&2; exit 1; }
