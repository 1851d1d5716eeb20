# End-to-end tests on real kubelets: see CONTRIBUTING.md.

E2E_PACKAGES := containerd runc containernetworking-plugins=/usr/lib/cni/ptp iptables conntrack iproute2=ip \
	busybox-static=busybox e2fsprogs=mkfs.ext4 xfsprogs=mkfs.xfs util-linux=nsenter mount rsync sqlite3

.PHONY: e2e e2e-host e2e-tools

e2e-tools: $(NODE_TOOLS) $(CSI_TOOLS)

# To say so before a long compile.
e2e-host:
	@[[ $$(uname -s) == Linux && $$(id -u) == 0 ]] || { \
		echo "make e2e runs real kubelets, so it needs Linux and root. To use an existing cluster instead, set E2E_KUBECONFIG." >&2; \
		exit 1; }
	@hack/install-packages.sh $(E2E_PACKAGES)
	@hack/install-postgresql.sh

# Unexpanded and by the environment, so that neither make nor the shell reads the regular expression.
e2e: export E2E_RUN := $(value RUN)
e2e: export E2E_SKIP := $(value SKIP)
e2e: export E2E_IMAGE = $(IMAGE)
e2e: $(if $(E2E_KUBECONFIG),,e2e-host $(CONTROL_PLANE) e2e-tools image) bin/kubectl bin/kubectl-stow bin/helm ## Test the image and chart on real kubelets. Takes RUN=regexp, SKIP=regexp, or E2E_KUBECONFIG=file.
	@go test -tags e2e -count=1 -timeout 40m -v -run "$$E2E_RUN" -skip "$$E2E_SKIP" ./test/e2e
