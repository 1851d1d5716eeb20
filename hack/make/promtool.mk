# The alert rules and the dashboard are tested with Prometheus' promtool.

.PHONY: need-promtool

need-promtool:
	@hack/install-packages.sh --extract bin prometheus=promtool || echo "The tests that need promtool will fail." >&2

test-tools: need-promtool
