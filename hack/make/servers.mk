# Tests against servers that we did not write: see CONTRIBUTING.md.

.PHONY: test-servers need-servers

need-servers:
	@hack/install-servers.sh bin/servers
	@hack/install-packages.sh qemu-utils=qemu-img

# Unexpanded and by the environment, so that neither make nor the shell reads the regular expression.
test-servers: export SERVERS_RUN := $(value RUN)
test-servers: need-servers bin/stow-mover ## Import from SeaweedFS, Azurite, a registry and nginx. Needs micromamba and npm; takes RUN=regexp.
	go test -tags servers -count=1 -timeout 15m -run "$$SERVERS_RUN" ./test/servers
