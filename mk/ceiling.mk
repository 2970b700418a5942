# Tests of ceilings and bundles.

BUNDLE_FLAVOUR ?= sanitize

.PHONY: bundle-test test-ceiling
bundle-test: $(addprefix $(BUILD)/$(BUNDLE_FLAVOUR)/,cgfence cgfence-ceiling cgfence-fetch cgfence-left)
	$(Q)cd tests/bundle && PROGRAMS=$(abspath $(<D)) /usr/bin/python3 -B -m pytest -q $(TEST)

test-fleet: test-ceiling
test-ceiling: | fleet-packages
	+$(Q)tools/guest-test $(KERNEL) stock fleet_ceiling.py fleet_require.py fleet_bundles.py $(TEST)
