# Tests of monitoring on loopback, with real collectors.

monitor_helpers = $(BUILD)/$(1)/cgfence-sink $(BUILD)/$(1)/cgfence-metrics \
	$(BUILD)/$(1)/cgfence-gzip $(BUILD)/$(1)/cgfence-settings $(BUILD)/$(1)/cgfence-monitor

$(foreach flavour,release sanitize coverage, \
	$(call test_program,$(flavour),monitor-driver,tests/monitor/driver.o))

MONITOR_FLAVOUR ?= sanitize

.PHONY: monitor-test monitor-guest-test monitor-sizes install-monitor
install: install-monitor
install-monitor:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cgfence/monitoring monitoring/alerts.yml \
		monitoring/dashboard.json

test-fleet: monitor-test monitor-guest-test
monitor-guest-test: | fleet-packages
	+$(Q)tools/guest-test $(KERNEL) stock real_collectors.py $(TEST)

monitor-sizes: $(BUILD)/release/monitor-driver $(call monitor_helpers,release) | fleet-packages
	$(Q)PROGRAMS=$(abspath $(<D)) PYTHONPATH=tests/guest /usr/bin/python3 -B tests/monitor/sizes.py

monitor-test: $(addprefix $(BUILD)/$(MONITOR_FLAVOUR)/,monitor-driver cgfence) \
		$(call monitor_helpers,$(MONITOR_FLAVOUR)) | fleet-packages
	$(Q)cd tests/monitor && PROGRAMS=$(abspath $(<D)) /usr/bin/python3 -B -m pytest -q $(TEST)
