# Tests of the web gateway on loopback, with real clients and servers.

$(foreach flavour,release sanitize coverage, \
	$(call test_program,$(flavour),gateway-driver,tests/gateway/driver.o))

GATEWAY_FLAVOUR ?= sanitize

.PHONY: gateway-test
gateway-test: $(BUILD)/$(GATEWAY_FLAVOUR)/gateway-driver $(BUILD)/release/cgfence-gateway
	$(Q)cd tests/gateway && GATEWAY_DRIVER=$(abspath $<) GATEWAY_PROGRAM=$(abspath $(word 2,$^)) \
		/usr/bin/python3 -B -m pytest -q $(TEST)
