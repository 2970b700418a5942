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

.PHONY: deb test-deb prepare-systemd-tests test-systemd test-ansible
deb:
	$(Q)tools/install-packages $(if $(CROSS),cross,build) deb
	$(Q)tools/build-deb $(VERSION) $(BUILD)/deb $(ARCH)

test-deb: deb | fleet-packages
	lintian --fail-on error,warning $(BUILD)/deb/*.changes

prepare-systemd-tests: test-deb
	$(Q)$(MAKE) $(PARALLEL) $(TEST_PROGRAMS)
	$(Q)tests/systemd/prepare $(BUILD)

# systemd 252 on the oldest kernel, and 257 on the newest, each with a package built for it.
SYSTEMD_KERNEL_12 := oldest
SYSTEMD_KERNEL_13 := newest
SYSTEMD_GUESTS = $(foreach release,$(DEBIAN), \
	$(SYSTEMD_KERNEL_$(release))$(if $(call in_debian,$(release)),@$(release)))

test-systemd: | fleet-packages
	+$(Q)$(foreach release,$(DEBIAN),$(call in_debian,$(release)) $(MAKE) prepare-systemd-tests &&) true
	+$(Q)$(FOR_UPGRADES) KERNELS="$(strip $(SYSTEMD_GUESTS))" GUEST_INSTALL=install-systemd-tests \
		tools/guest-suite systemd $(TEST)

# Ansible is too slow under emulation to be part of test-fleet.
test-ansible: TEST = test_ansible.py
test-ansible: test-systemd

.PHONY: install-systemd-tests
install-systemd-tests:
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/bin $(filter $(BUILD)/guest/%,$(TEST_PROGRAMS))
	cp -R $(BUILD)/systemd-tests $(DESTDIR)$(PREFIX)/src

test-fleet: test-systemd
