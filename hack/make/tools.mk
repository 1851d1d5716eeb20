# Test and build tools, compiled from the versions pinned under hack/tools.

KUBE_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2; exit }' hack/tools/go.mod)
OLDER_KUBE_VERSIONS := v1.34.4 v1.35.4 v1.36.3
kube_version_part = $(word $(2),$(subst ., ,$(1:v%=%)))
kube_minor = $(call kube_version_part,$(1),1).$(call kube_version_part,$(1),2)

# Unstamped Kubernetes binaries report v0.0.0, which breaks version checks.
kube_ldflags = $(foreach p,k8s.io/component-base/version k8s.io/client-go/pkg/version,\
	-X $(p).gitVersion=$(1) -X $(p).gitMajor=$(call kube_version_part,$(1),1) -X $(p).gitMinor=$(call kube_version_part,$(1),2))
KUBE_LDFLAGS := $(call kube_ldflags,$(KUBE_VERSION))

# KUBERNETES=1.34 chooses what the test clusters run. KubeStow itself has one build.
KUBERNETES ?= $(call kube_minor,$(KUBE_VERSION))
CLUSTER_VERSION := $(firstword $(filter v$(KUBERNETES:v%=%).% v$(KUBERNETES:v%=%),$(KUBE_VERSION) $(OLDER_KUBE_VERSIONS)))
ifeq ($(CLUSTER_VERSION),)
$(error KUBERNETES=$(KUBERNETES) is not one of $(foreach v,$(OLDER_KUBE_VERSIONS) $(KUBE_VERSION),$(call kube_minor,$(v))))
endif
# The tests read this.
export KUBERNETES_BIN := $(if $(filter $(KUBE_VERSION),$(CLUSTER_VERSION)),bin,bin/kubernetes-$(CLUSTER_VERSION))

KUBE_PROGRAMS := kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy
CONTROL_PLANE := bin/etcd bin/kubectl $(addprefix $(KUBERNETES_BIN)/,kube-apiserver kube-controller-manager kube-scheduler)
NODE_TOOLS := $(addprefix $(KUBERNETES_BIN)/,kubelet kube-proxy)
CSI_TOOLS := $(addprefix bin/,snapshot-controller csi-snapshotter csi-provisioner snapshot-crds.yaml)

.PHONY: kubernetes

kubernetes: $(addprefix $(KUBERNETES_BIN)/,$(KUBE_PROGRAMS)) ## Compile Kubernetes ahead of the targets that need it. Takes KUBERNETES=1.34, as they do.

define build_tool
	@echo "Building $(@F) from source. The first Kubernetes compile takes about 10 minutes on 2 cores; later ones are cached."
	@go -C $(1) build -ldflags '-s -w $(KUBE_LDFLAGS)' -o "$(CURDIR)/$@" $(2)
	@touch $@
endef

$(addprefix bin/,$(KUBE_PROGRAMS) kubectl): hack/tools/go.mod
	$(call build_tool,hack/tools,k8s.io/kubernetes/cmd/$(@F))

OLDER_KUBE_PROGRAMS := $(foreach v,$(OLDER_KUBE_VERSIONS),$(addprefix bin/kubernetes-$(v)/,$(KUBE_PROGRAMS)))
$(OLDER_KUBE_PROGRAMS): release = $(@D:bin/kubernetes-%=%)
$(OLDER_KUBE_PROGRAMS):
	@echo "Building $(@F) $(release) from source. The first compile of each release takes about 10 minutes on 2 cores."
	@hack/build-kubernetes.sh $(release) '-s -w $(call kube_ldflags,$(release))' $@

bin/etcd: hack/tools/go.mod
	$(call build_tool,hack/tools,go.etcd.io/etcd/server/v3)

bin/snapshot-controller bin/csi-snapshotter: hack/tools/go.mod
	$(call build_tool,hack/tools,github.com/kubernetes-csi/external-snapshotter/v8/cmd/$(@F))

bin/csi-provisioner: hack/tools/go.mod
	$(call build_tool,hack/tools,github.com/kubernetes-csi/external-provisioner/v6/cmd/$(@F))

# Building the controller downloads the module that has its definitions.
bin/snapshot-crds.yaml: hack/tools/go.mod | bin/snapshot-controller
	@module=$$(go -C hack/tools list -m -f '{{.Dir}}' github.com/kubernetes-csi/external-snapshotter/client/v8); \
	cat "$$module"/config/crd/snapshot.*.yaml >$@.new && mv $@.new $@

bin/helm: hack/tools/go.mod
	$(call build_tool,hack/tools,helm.sh/helm/v4/cmd/helm)

bin/controller-gen: hack/tools/go.mod
	$(call build_tool,hack/tools,sigs.k8s.io/controller-tools/cmd/controller-gen)

# The linter has a module of its own, so that its many dependencies do not move
# the versions that the product and the control plane share in the build cache.
bin/golangci-lint: hack/tools/lint/go.mod
	$(call build_tool,hack/tools/lint,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)
