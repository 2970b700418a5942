# Line coverage of userspace/ by the unit tests and the guest tests together.

COVERAGE_FLOOR := 90
# As built-ins, the exec functions would write counts from inside a sandbox, and be denied.
COVERAGE_FLAGS := -O0 -g --coverage -fprofile-abs-path \
	$(addprefix -fno-builtin-,execl execle execlp execv execve execvp)
COVERAGE_SERVICES := $(BUILD)/coverage/cgfenced $(BUILD)/coverage/cgfence-gateway
COVERAGE_PROGRAMS := $(PROGRAMS:%=$(BUILD)/coverage/%)
COVERAGE_UNIT_TESTS := $(UNIT_TESTS:%=$(BUILD)/coverage/%)

$(eval $(call flavour,coverage,$$(CC),$$(COVERAGE_FLAGS)))
$(call test_program,coverage,%_test,%_test.o $(UNIT_SUPPORT),-lcmocka)
$(COVERAGE_PROGRAMS): $(BUILD)/coverage/tests/coverage/place.o
$(COVERAGE_SERVICES): $(BUILD)/coverage/tests/coverage/gentle.o
$(COVERAGE_SERVICES): LDFLAGS += -Wl,--wrap=kill,--wrap=prctl
# A filter would keep a helper from writing its counts.
$(COVERAGE_PROGRAMS): $(BUILD)/coverage/tests/coverage/unfiltered.o
$(COVERAGE_PROGRAMS): LDFLAGS += -Wl,--wrap=seccomp_load

.PHONY: coverage install-coverage
install-coverage: install-tests $(COVERAGE_PROGRAMS)
	$(call install_programs,coverage)
	touch $(DESTDIR)$(PREFIX)/share/cgfence/coverage

coverage:
	$(Q)tools/install-packages build guest test
	$(Q)$(MAKE) $(PARALLEL) all $(TEST_PROGRAMS) $(COVERAGE_PROGRAMS) $(COVERAGE_UNIT_TESTS)
	$(Q)rm -rf $(BUILD)/coverage/guests && find $(BUILD)/coverage -name '*.gcda' -delete
	$(Q)set -e; for test in $(COVERAGE_UNIT_TESTS); do "$$test"; done
	$(Q)$(MAKE) $(PARALLEL) gateway-test GATEWAY_FLAVOUR=coverage
	$(Q)$(MAKE) $(PARALLEL) signer-test SIGNER_FLAVOUR=coverage
	$(Q)$(MAKE) $(PARALLEL) bundle-test BUNDLE_FLAVOUR=coverage
	$(Q)$(MAKE) $(PARALLEL) monitor-test MONITOR_FLAVOUR=coverage
	+$(Q)GUEST_INSTALL=install-coverage GUEST_OUT=$(BUILD)/coverage/guests \
		GUEST_WRAPPER=tests/coverage/collect tools/guest-suite "stock no-bpf" \
		--ignore=test_released.py
	$(Q)tools/coverage-report $(BUILD)/coverage $(COVERAGE_FLOOR)
