# The sync movers run the system's rsync.

.PHONY: need-rsync

need-rsync:
	@hack/install-packages.sh rsync

test-tools demo: need-rsync
