# The race detector needs cgo, and so a C compiler and a compile of its own.

.PHONY: race-cache test-race test-race-integration

# The tests under cmd run a binary of their own, which the detector would not see into.
RACE_PACKAGES ?= ./api/... ./internal/... ./plugins/... ./webhook/...

race-cache:
	CGO_ENABLED=1 go build -race $(RACE_PACKAGES)

test-race: test-tools ## Run the product's unit tests with the race detector. Takes RACE_PACKAGES.
	CGO_ENABLED=1 go test -race -count=1 -timeout 30m $(RACE_PACKAGES)

# The binaries run as processes whose output no test reads, so they report to files.
test-race-integration: test-tools ## Run the integration tests on binaries that have the race detector.
	CGO_ENABLED=1 go build -race -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...
	@reports=$$(mktemp -d); trap 'rm -rf "$$reports"' EXIT; status=0; \
	GORACE="log_path=$$reports/race atexit_sleep_ms=0" go test -count=1 -timeout 60m ./test/integration || status=$$?; \
	if cat "$$reports"/race.* 2>/dev/null; then exit 1; fi; exit $$status
