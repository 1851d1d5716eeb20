# make test runs the same test with a few kills and a fixed seed.

.PHONY: test-kills

test-kills: export KILLS ?= 200
test-kills: export KILL_SEED ?= $(shell date +%s)
test-kills: test-tools build ## Kill movers, peers, agents and the manager while Datasets are copied. Takes KILLS and KILL_SEED.
	go test -count=1 -v -timeout 3h -run TestDatasetSurvivesKills ./test/integration
