# Failover on real kubelets, with Kubernetes' default waits: see CONTRIBUTING.md.

.PHONY: e2e-failover e2e-failover-peers

FAILOVER_TEST := E2E_STOCK_TIMING=1 go test -tags e2e -count=1 -timeout 90m -v ./test/e2e -run

e2e-failover e2e-failover-peers: export E2E_IMAGE = $(IMAGE)
e2e-failover e2e-failover-peers: e2e-host $(CONTROL_PLANE) e2e-tools image bin/kubectl bin/helm

e2e-failover: ## Time 10 cuts of a real node, and try each cause of a false failover.
	@$(FAILOVER_TEST) '^(TestTimeToRecover|TestNoFalseFailover)$$'
	@echo "Again, with kubelets that mount an attached volume sooner."
	@E2E_KUBELET_STATUS=2s $(FAILOVER_TEST) '^TestTimeToRecover$$'

e2e-failover-peers: ## Time the same for the last release, and one cut for stock Kubernetes.
	@$(MAKE) $(RELEASED_DIR)/dist/kubestow-image.tar
	@E2E_RELEASED=$(RELEASED_DIR) $(FAILOVER_TEST) '^TestTimeToRecover'
