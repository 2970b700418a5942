# Checks on each supported release of Debian. DEBIAN=13 takes one only.

DEBIAN := 12 13
THIS_DEBIAN = $(shell . /etc/os-release && [ "$$ID" = debian ] && echo "$$VERSION_ID")
# in_debian RELEASE: what goes before a command to run it on that release.
in_debian = $(if $(filter $(1),$(THIS_DEBIAN)),,tools/in-debian $(1))

TEST_OBJECTS := $(patsubst %.c,$(BUILD)/release/%.o,$(filter-out tests/guest/% tests/coverage/%, \
	$(shell find tests -name '*.c')))

.PHONY: test-builds test-compilers compile-everything
test-builds:
	+$(Q)$(foreach release,$(DEBIAN),$(call in_debian,$(release)) $(MAKE) test-compilers &&) true

# In folders of their own, as objects that were built without -Werror would prove nothing.
test-compilers:
	$(Q)tools/install-packages build test
	$(Q)$(MAKE) $(PARALLEL) -s compile-everything WERROR=1 CC=gcc CXX=g++ BUILD=$(BUILD)/gcc
	$(Q)$(MAKE) $(PARALLEL) -s compile-everything WERROR=1 CC=clang CXX=clang++ BUILD=$(BUILD)/clang
	$(Q)echo "No warnings from gcc $$(gcc -dumpversion) or clang $$(clang -dumpversion)"

compile-everything: all $(TEST_OBJECTS) $(BENCH_HELPERS)
	$(Q)$(MAKE) $(TEST_PROGRAMS)
