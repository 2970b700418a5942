# The programs that the daemon runs for one job each, and their tests.

ERRANDS := cgfence-ceiling cgfence-fetch cgfence-left

# errand_programs FLAVOUR,FLAGS
define errand_programs
$(BUILD)/$(1)/cgfence-ceiling: $(BUILD)/$(1)/userspace/bundle/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$(LDFLAGS) $$^ $$(CLI_LIBS) -lcrypto -o $$@
$(BUILD)/$(1)/cgfence-fetch: $(BUILD)/$(1)/userspace/fetch/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$(LDFLAGS) $$^ -lcurl -ljansson -o $$@
$(BUILD)/$(1)/cgfence-left: $(BUILD)/$(1)/userspace/left/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$(LDFLAGS) $$^ -Wl,--as-needed $$(CLI_LIBS) -o $$@
endef

$(eval $(call errand_programs,release,$$(CFLAGS)))
$(eval $(call errand_programs,sanitize,$$(SANITIZE)))
$(eval $(call errand_programs,coverage,$$(COVERAGE_FLAGS)))

all: $(ERRANDS:%=$(BUILD)/release/%)

.PHONY: install-errands
install: install-errands
install-errands: $(ERRANDS:%=$(BUILD)/release/%)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/libexec/cgfence $^

BUNDLE_FLAVOUR ?= sanitize

.PHONY: bundle-test test-ceiling
bundle-test: $(addprefix $(BUILD)/$(BUNDLE_FLAVOUR)/,cgfence $(ERRANDS))
	$(Q)cd tests/bundle && PROGRAMS=$(abspath $(<D)) /usr/bin/python3 -B -m pytest -q $(TEST)

test-fleet: test-ceiling
test-ceiling: | fleet-packages
	+$(Q)tools/guest-test $(KERNEL) stock fleet_ceiling.py fleet_require.py fleet_bundles.py $(TEST)
