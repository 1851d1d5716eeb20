SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

# One set of flags for everything, so that all builds share one cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.1.0)
LDFLAGS = -s -w $(KUBE_LDFLAGS) -X kubestow.io/kubestow/internal/protocol/version.Version=$(VERSION)
BINARIES := $(addprefix bin/,$(notdir $(wildcard cmd/*)))

# Prerequisites are expanded as they are read, so the lists of tools come first.
include hack/make/tools.mk
include $(filter-out hack/make/tools.mk,$(wildcard hack/make/*.mk))

.PHONY: help build test-tools test lint clean $(BINARIES)

help: ## List the targets.
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F':.*## ' '{ printf "  %-16s %s\n", $$1, $$2 }'

build: $(BINARIES) ## Build KubeStow's binaries into bin/.

# Go decides what is out of date, so these always run.
$(BINARIES):
	@echo "Building $(@F)."
	@go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/$(@F)

test-tools: $(CONTROL_PLANE) bin/helm ## Build and install what the integration tests run against.

test: test-tools build ## Run the unit and integration tests.
	go test -count=1 -timeout 45m ./...

lint: bin/golangci-lint ## Run golangci-lint and go vet on all code, tests too.
	bin/golangci-lint run
	go vet -tags e2e,servers ./...

clean: ## Remove what was built.
	rm -rf bin dist
