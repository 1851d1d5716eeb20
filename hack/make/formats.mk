# The tests of unpacking run the real programs, and compare with them.

.PHONY: need-formats

need-formats:
	@hack/install-packages.sh --extract bin/formats/bin qemu-utils=qemu-img xz-utils=xz zstd zip unzip

test-tools: need-formats
test test-race test-race-integration: export PATH := $(PATH):$(CURDIR)/bin/formats/bin
