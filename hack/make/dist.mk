# Release files: see docs/getting-started/install.md.

.PHONY: dist

dist: bin/helm ## Write archives of the binaries, the chart and checksums to dist/. Takes PLATFORMS='linux/amd64 darwin/arm64'.
	@hack/dist.sh bin/helm '$(VERSION)' '$(LDFLAGS)' "$${PLATFORMS:-$$(go env GOHOSTOS)/$$(go env GOHOSTARCH)}"
