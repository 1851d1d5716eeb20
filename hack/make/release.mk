# What does not fit in CI's hour: see CONTRIBUTING.md.

.PHONY: test-release

test-release: ## Run what a release must pass beyond CI. It needs Linux and root.
	$(MAKE) e2e e2e-upgrade test-autoscalers test-simulation
	$(MAKE) demo e2e KUBERNETES=1.34 RUN='Burst|ImportFills|Dataset|SenderFollows|SQLite|Fencing'
