# Test and build tools, compiled from the versions pinned under hack/tools.

KUBE_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2; exit }' hack/tools/go.mod)
kube_version_part = $(word $(1),$(subst ., ,$(KUBE_VERSION:v%=%)))

# Unstamped Kubernetes binaries report v0.0.0, which breaks version checks.
KUBE_LDFLAGS := $(foreach p,k8s.io/component-base/version k8s.io/client-go/pkg/version,\
	-X $(p).gitVersion=$(KUBE_VERSION) -X $(p).gitMajor=$(call kube_version_part,1) -X $(p).gitMinor=$(call kube_version_part,2))

CONTROL_PLANE := $(addprefix bin/,etcd kube-apiserver kube-controller-manager kube-scheduler kubectl)
NODE_TOOLS := bin/kubelet bin/kube-proxy

define build_tool
	@echo "Building $(@F) from source. The first Kubernetes compile takes about 10 minutes on 2 cores; later ones are cached."
	@go -C $(1) build -ldflags '-s -w $(KUBE_LDFLAGS)' -o "$(CURDIR)/$@" $(2)
	@touch $@
endef

$(filter-out bin/etcd,$(CONTROL_PLANE)) $(NODE_TOOLS): hack/tools/go.mod
	$(call build_tool,hack/tools,k8s.io/kubernetes/cmd/$(@F))

bin/etcd: hack/tools/go.mod
	$(call build_tool,hack/tools,go.etcd.io/etcd/server/v3)

bin/helm: hack/tools/go.mod
	$(call build_tool,hack/tools,helm.sh/helm/v4/cmd/helm)

bin/controller-gen: hack/tools/go.mod
	$(call build_tool,hack/tools,sigs.k8s.io/controller-tools/cmd/controller-gen)

# The linter has a module of its own, so that its many dependencies do not move
# the versions that the product and the control plane share in the build cache.
bin/golangci-lint: hack/tools/lint/go.mod
	$(call build_tool,hack/tools/lint,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)
