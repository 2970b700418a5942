# A copy of llhttp where the system has no library, and the gateway's tests on loopback.

ifneq ($(LLHTTP_SOURCES),)
# From version 9 on, llhttp is always strict.
LLHTTP_FLAGS := -isystem /usr/share/include/llhttp -DLLHTTP_STRICT_MODE=1
SOURCE_FLAGS += $(LLHTTP_FLAGS)

define llhttp_rules
$(BUILD)/$(1)/userspace/lib/http.a: $(LLHTTP_SOURCES:/usr/share/%.c=$(BUILD)/$(1)/%.o)
$(BUILD)/$(1)/llhttp/%.o: /usr/share/llhttp/%.c
	$$(call say,CC,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$$(filter-out --coverage,$$($(1).linker)) $(LLHTTP_FLAGS) $$(CPPFLAGS) -w -c $$< -o $$@
endef
$(foreach flavour,release sanitize coverage fuzz,$(eval $(call llhttp_rules,$(flavour))))
endif

$(foreach flavour,release sanitize coverage, \
	$(call test_program,$(flavour),gateway-driver,tests/gateway/driver.o))

$(call test_program,sanitize,trust-driver,tests/gateway/trust_driver.o)

GATEWAY_FLAVOUR ?= sanitize

.PHONY: gateway-test test-java
gateway-test: $(BUILD)/$(GATEWAY_FLAVOUR)/gateway-driver $(BUILD)/release/cgfence-gateway
	$(Q)cd tests/gateway && GATEWAY_DRIVER=$(abspath $<) GATEWAY_PROGRAM=$(abspath $(word 2,$^)) \
		/usr/bin/python3 -B -m pytest -q $(TEST)

test-java:
	$(Q)tools/install-packages build test java
	$(Q)$(MAKE) $(PARALLEL) $(BUILD)/sanitize/trust-driver
	$(Q)TRUST_DRIVER=$(abspath $(BUILD)/sanitize/trust-driver) $(MAKE) $(PARALLEL) gateway-test \
		TEST=real_java.py
