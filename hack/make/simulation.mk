# make test runs the first few hundred of the same seeds.

.PHONY: test-simulation test-safeguards

test-simulation test-safeguards: SEED ?= 0
test-simulation test-safeguards: SCHEDULES ?= 10000
SIMULATE = go test -count=1 -v -timeout 3h ./internal/controller/failover/simulation -seed $(SEED) -schedules $(SCHEDULES)

test-simulation: ## Run failover and the gate in a simulated cluster with faults. Takes SEED and SCHEDULES.
	$(SIMULATE) -test.run 'TestSchedules|TestASeedReplays'

test-safeguards: ## Take out each safeguard of fencing, and find a simulated schedule that then fails.
	$(SIMULATE) -test.run TestEachSafeguardIsNeeded -safeguards
