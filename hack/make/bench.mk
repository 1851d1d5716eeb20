# Benchmarks: see docs/operations/performance.md.

BENCH_PACKAGES := curl aria2=aria2c rclone openssl qemu-utils=qemu-img xz-utils=xz zstd time=/usr/bin/time rsync lsyncd

.PHONY: bench bin/bench

bin/bench:
	@echo "Building $(@F)."
	@go build -ldflags '-s -w' -o $@ ./test/bench

# Unexpanded and by the environment, so that neither make nor the shell reads the regular expression.
bench: export BENCH_PATTERN := $(value BENCH)
bench: $(CONTROL_PLANE) bin/helm build bin/bench ## Measure each figure beside its peer. Takes BENCH=regexp, REPEATS=n and PROFILE=1.
	@hack/install-packages.sh $(BENCH_PACKAGES) || echo "The benchmarks that need those programs will fail." >&2
	@bin/bench -bench "$$BENCH_PATTERN" $(if $(REPEATS),-repeats "$$REPEATS") $(if $(PROFILE),-profile="$$PROFILE")
