# Targets that need the kernel, and so run in guests. docs/testing.md describes them.

KERNEL ?= 6.12
BOOT ?= stock
# For a sub-make that starts once the packages are there. It uses every core unless told otherwise.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Attaching a program patches the kernel's code. If another CPU is running that hook just then,
# QEMU 7.2 can keep its translation of the half-patched code, and the guest locks up.
FOR_UPGRADES := GUEST_CPUS=1

TEST_PROGRAMS := $(patsubst tests/guest/programs/%.c,$(BUILD)/guest/%, \
	$(wildcard tests/guest/programs/*.c)) $(BUILD)/release/cgfenced-next

# Static, so that they start under any policy and in any root.
$(BUILD)/guest/%: tests/guest/programs/%.c
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) -O2 -static $< -o $@

.PHONY: install-tests guest-test test test-slow soak demo
install-tests: install $(TEST_PROGRAMS)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(TEST_PROGRAMS)

guest-test:
	+$(Q)tools/guest-test $(KERNEL) $(BOOT) $(TEST)

test:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS) unit gateway-test bundle-test
	+$(Q)tools/guest-suite "stock preempt no-bpf" --quick $(if $(KERNELS),,--split)

test-slow:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS)
	+$(Q)$(FOR_UPGRADES) tools/guest-suite stock -m slow

soak:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS)
	+$(Q)GUEST_TIMEOUT=7200 tools/guest-suite "soak preempt" --soak

# CMD reaches the guest as typed: make must not expand its dollar signs.
unexport CMD
demo: export DEMO_COMMAND = $(value CMD)
demo:
	$(Q)tools/install-packages build guest
	$(Q)$(MAKE) $(PARALLEL) -s all >&2
	+$(Q)tools/guest --kernel $(KERNEL) --daemon -- tools/demo "$$DEMO_COMMAND"
