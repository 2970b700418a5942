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
ifneq ($(filter aarch64-%,$(shell $(CC) -dumpmachine)),)
TEST_PROGRAMS += $(BUILD)/guest/probe-arm32
endif

# Static, so that they start under any policy and in any root.
$(BUILD)/guest/%: tests/guest/programs/%.c
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) -O2 -static $< -o $@

$(BUILD)/guest/probe: tests/guest/programs/probe.h

# arm64's linker can also link 32-bit programs, and clang compiles for any target.
$(BUILD)/guest/probe-arm32: tests/guest/programs/arm32/probe.c tests/guest/programs/probe.h
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) --target=armv7a-linux-gnueabi -ffreestanding -fno-pic $(WARNINGS) -O2 -c $< -o $@.o
	$(Q)$$($(CC) -print-prog-name=ld) -m armelf_linux_eabi -z noexecstack $@.o -o $@

# The last release, from which test_released.py upgrades.
RELEASED_COMMIT := c5a8ac9
RELEASED := $(BUILD)/released-$(RELEASED_COMMIT)
WITH_RELEASED := GUEST_INSTALL=install-released

$(RELEASED)/built:
	$(call say,MAKE,$(RELEASED))
	$(Q)git cat-file -e '$(RELEASED_COMMIT)^{commit}' 2>/dev/null || { \
		echo "The upgrade test builds commit $(RELEASED_COMMIT), which this checkout lacks." \
			"In a shallow clone, run: git fetch --unshallow" >&2; exit 1; }
	$(Q)rm -rf $(@D) && mkdir -p $(@D)/source
	$(Q)git archive $(RELEASED_COMMIT) | tar -x -C $(@D)/source
	$(Q)$(MAKE) --no-print-directory -C $(@D)/source install BUILD=build WERROR= DESTDIR= PREFIX=../prefix
	$(Q)touch $@

.PHONY: install-released
install-released: install-tests $(RELEASED)/built
	mkdir -p $(DESTDIR)$(PREFIX)/released
	cp -R $(RELEASED)/prefix/. $(DESTDIR)$(PREFIX)/released

.PHONY: install-tests guest-test test test-smoke test-kernels test-slow test-upgrade soak demo
install-tests: install $(TEST_PROGRAMS)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(TEST_PROGRAMS)

guest-test:
	+$(Q)$(if $(findstring released,$(or $(TEST),released)),$(WITH_RELEASED)) \
		tools/guest-test $(KERNEL) $(BOOT) $(TEST)

# One CPU is cheaper to emulate. The races still get two, in the second boot.
test:
	$(Q)tools/install-packages build guest test docker
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS) unit gateway-test signer-test bundle-test
	+$(Q)tools/guest-suite "one-cpu preempt no-bpf" --quick --split \
		'--override-ini=python_files=test_*.py with_docker.py'

test-smoke:
	$(Q)tools/install-packages build guest
	$(Q)$(MAKE) $(PARALLEL) all
	+$(Q)KERNELS="$(or $(KERNELS),all)" tools/guest-suite smoke

test-kernels:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS)
	+$(Q)KERNELS="$(or $(KERNELS),modules)" GUEST_TIMEOUT=$${GUEST_TIMEOUT:-3600} \
		tools/guest-suite "one-cpu preempt no-bpf" --quick --split

test-slow:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS)
	+$(Q)$(FOR_UPGRADES) tools/guest-suite stock -m slow --ignore=test_released.py --split
	+$(Q)tools/guest-test newest lazy
	$(Q)$(MAKE) --no-print-directory test-upgrade

# The release loads on no kernel after 6.12.
test-upgrade:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS) $(RELEASED)/built
	+$(Q)$(WITH_RELEASED) tools/guest-test oldest one-cpu test_released.py

soak:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS)
	+$(Q)GUEST_TIMEOUT=7200 tools/guest-suite "soak preempt" --soak
	+$(Q)GUEST_TIMEOUT=7200 tools/guest-test newest lazy --soak

# CMD reaches the guest as typed: make must not expand its dollar signs.
unexport CMD
demo: export DEMO_COMMAND = $(value CMD)
demo:
	$(Q)tools/install-packages build guest
	$(Q)$(MAKE) $(PARALLEL) -s all >&2
	+$(Q)tools/guest --kernel $(KERNEL) --daemon -- tools/demo "$$DEMO_COMMAND"
