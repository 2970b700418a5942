# The programs of monitoring, and their tests on loopback with real collectors.

SINK_LIBS := -Wl,--as-needed -lcurl -lssl -lcrypto -ljansson -lz
METRICS_LIBS := -Wl,--as-needed -levent_extra -levent_core -ljansson
monitor_helpers = $(BUILD)/$(1)/cgfence-sink $(BUILD)/$(1)/cgfence-metrics \
	$(BUILD)/$(1)/cgfence-gzip

# monitor_flavour NAME,FLAGS
define monitor_flavour
$(BUILD)/$(1)/cgfence-sink: $(BUILD)/$(1)/userspace/sink/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$(LDFLAGS) $$^ $$(SINK_LIBS) -o $$@
$(BUILD)/$(1)/cgfence-metrics: $(BUILD)/$(1)/userspace/metrics/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$(LDFLAGS) $$^ $$(METRICS_LIBS) -o $$@
$(BUILD)/$(1)/cgfence-gzip: $(BUILD)/$(1)/userspace/gzip/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$(LDFLAGS) $$^ -Wl,--as-needed -lz -o $$@
$(BUILD)/$(1)/monitor-driver: $(BUILD)/$(1)/tests/monitor/driver.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$$(CC) $(2) $$^ -Wl,--as-needed $$(DAEMON_LIBS) -o $$@
-include $(wildcard $(BUILD)/$(1)/tests/monitor/*.d)
endef

$(eval $(call monitor_flavour,release,$$(CFLAGS)))
$(eval $(call monitor_flavour,sanitize,$$(SANITIZE)))
$(eval $(call monitor_flavour,coverage,$$(COVERAGE_FLAGS)))

MONITOR_FLAVOUR ?= sanitize

.PHONY: monitor-test monitor-guest-test monitor-sizes install-monitor install-monitor-coverage
all: $(call monitor_helpers,release)
install: install-monitor
install-monitor: $(call monitor_helpers,release)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/libexec/cgfence $^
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

$(call monitor_helpers,coverage): $(BUILD)/coverage/tests/coverage/place.o
install-coverage: install-monitor-coverage
install-monitor-coverage: $(call monitor_helpers,coverage) | install-tests
	install -m 755 -t $(DESTDIR)$(PREFIX)/libexec/cgfence $^
