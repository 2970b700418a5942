# The systemd unit, the Debian package, and their tests in guests that boot systemd.

UNIT_DIR ?= $(PREFIX)/lib/systemd/system
SYSUSERS_FILE = $(DESTDIR)$(PREFIX)/lib/sysusers.d/cgfence.conf

.PHONY: install-systemd uninstall-systemd
install: install-systemd
install-systemd:
	install -d $(DESTDIR)$(UNIT_DIR)
	sed 's|@PREFIX@|$(PREFIX)|' systemd/cgfenced.service.in >$(DESTDIR)$(UNIT_DIR)/cgfenced.service
	chmod 644 $(DESTDIR)$(UNIT_DIR)/cgfenced.service
	install -D -m 644 systemd/cgfence.sysusers $(SYSUSERS_FILE)

uninstall: uninstall-systemd
uninstall-systemd:
	rm -f $(DESTDIR)$(UNIT_DIR)/cgfenced.service $(SYSUSERS_FILE)

.PHONY: deb test-deb test-systemd test-ansible
deb:
	$(Q)tools/install-packages $(if $(CROSS),cross,build) deb
	$(Q)tools/build-deb $(VERSION) $(BUILD)/deb $(ARCH)

test-deb: deb | fleet-packages
	lintian --fail-on error,warning $(BUILD)/deb/*.changes

test-systemd: deb | fleet-packages
	$(Q)$(MAKE) $(PARALLEL) $(TEST_PROGRAMS)
	$(Q)tests/systemd/prepare $(BUILD)
	+$(Q)$(FOR_UPGRADES) GUEST_INSTALL=install-systemd-tests tools/guest-suite systemd $(TEST)

# Ansible is too slow under emulation to be part of test-fleet.
test-ansible: TEST = test_ansible.py
test-ansible: test-systemd

.PHONY: install-systemd-tests
install-systemd-tests:
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(filter $(BUILD)/guest/%,$(TEST_PROGRAMS))
	cp -R $(BUILD)/systemd-tests $(DESTDIR)$(PREFIX)/src

test-fleet: test-deb test-systemd
