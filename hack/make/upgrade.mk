# The upgrade from the last release, on real kubelets: see CONTRIBUTING.md.

RELEASED := 1e556b1
RELEASED_DIR := bin/released-$(RELEASED)

.PHONY: e2e-upgrade

# The release builds its own image, as its users did.
$(RELEASED_DIR)/dist/kubestow-image.tar:
	@git cat-file -e '$(RELEASED)^{commit}' || { echo "The upgrade test needs the commit $(RELEASED). Run: git fetch --unshallow" >&2; exit 1; }
	@rm -rf $(RELEASED_DIR) && mkdir -p $(RELEASED_DIR) && git archive $(RELEASED) | tar -x -C $(RELEASED_DIR)
	@env -u MAKEFLAGS -u KUBERNETES $(MAKE) -C $(RELEASED_DIR) image VERSION=v0.1.0 IMAGE=localhost/kubestow:released

e2e-upgrade: export E2E_RELEASED := $(RELEASED_DIR)
e2e-upgrade: export E2E_IMAGE = $(IMAGE)
e2e-upgrade: e2e-host $(CONTROL_PLANE) e2e-tools image bin/helm $(RELEASED_DIR)/dist/kubestow-image.tar ## Install the last release on real kubelets, leave work in every state, and upgrade.
	@go test -tags e2e -count=1 -timeout 30m -v ./test/e2e/upgrade
