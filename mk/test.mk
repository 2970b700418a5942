# Tests that need the kernel, which run in guests. docs/testing.md describes the targets.

KERNEL ?= 6.12
BOOT ?= stock
TEST_PROGRAMS := $(patsubst tests/guest/programs/%.c,$(BUILD)/guest/%, \
	$(wildcard tests/guest/programs/*.c))

# Static, so that they start under any policy and in any root.
$(BUILD)/guest/%: tests/guest/programs/%.c
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) -O2 -static $< -o $@

.PHONY: install-tests guest-test
install-tests: install $(TEST_PROGRAMS)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(filter-out install,$^)

guest-test:
	+$(Q)tools/guest-test $(KERNEL) $(BOOT) $(TEST)
