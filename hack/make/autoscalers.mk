# The test is a module of its own, which keeps Karpenter out of KubeStow's.

.PHONY: test-autoscalers

test-autoscalers: test-tools build ## Check which nodes Karpenter, and a model of the Cluster Autoscaler, add for waiting pods.
	cd test/autoscalers && go test -count=1 -parallel 3 -timeout 15m ./...
