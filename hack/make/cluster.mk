# The local cluster: see CONTRIBUTING.md.

CLUSTER_PROGRAMS = $(CONTROL_PLANE) bin/helm build bin/local-cluster

.PHONY: up down demo bin/local-cluster

bin/local-cluster:
	@echo "Building $(@F)."
	@go build -ldflags '-s -w' -o $@ ./test/cluster/cmd/local-cluster

up: $(CLUSTER_PROGRAMS) ## Start a fresh local cluster in the background; use it with .local/kubeconfig.
	@bin/local-cluster up .local

# Stopping must work even while the tree does not compile.
down: $(if $(wildcard bin/local-cluster),,bin/local-cluster) ## Stop that cluster and delete its data.
	@bin/local-cluster down .local

demo: $(CLUSTER_PROGRAMS) ## Show and check the main job on a throwaway local cluster.
	@bin/local-cluster demo .local/demo

test: bin/local-cluster
