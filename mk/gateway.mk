# The web gateway's libraries, and its tests on loopback with real clients and servers.

GATEWAY_LIBS := -levent_core -lssl -lcrypto -lhttp_parser -lz
UNIT_LIBS += $(GATEWAY_LIBS)
FUZZ_LIBS += $(GATEWAY_LIBS)

# gateway_driver FLAVOUR,FLAGS
define gateway_driver
$(BUILD)/$(1)/gateway-driver: $(BUILD)/$(1)/tests/gateway/driver.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$^ -Wl,--as-needed $$(GATEWAY_LIBS) $$(CLI_LIBS) -o $$@
-include $(wildcard $(BUILD)/$(1)/tests/gateway/*.d)
endef

$(eval $(call gateway_driver,release,$$(CFLAGS)))
$(eval $(call gateway_driver,sanitize,$$(SANITIZE)))
$(eval $(call gateway_driver,coverage,$$(COVERAGE_FLAGS)))

GATEWAY_FLAVOUR ?= sanitize

.PHONY: gateway-test
gateway-test: $(BUILD)/$(GATEWAY_FLAVOUR)/gateway-driver
	$(Q)cd tests/gateway && GATEWAY_DRIVER=$(abspath $<) /usr/bin/python3 -B -m pytest -q $(TEST)
