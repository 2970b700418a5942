# Checks of what policies/ ships.

# The tests look for them here, whatever BUILD is.
PACKAGES := build/packages

$(PACKAGES)/husky-%.tgz:
	$(Q)mkdir -p $(@D)
	$(Q)mv "$(@D)/$$(npm pack --silent --pack-destination $(@D) husky@$*)" $@

.PHONY: test-presets test-schema install-schema
# Real builds. Slow, and in need of large packages, so not part of `make test`.
test-presets:
	$(Q)tools/install-packages build guest test toolchains
	$(Q)$(MAKE) --no-print-directory $(PACKAGES)/husky-8.tgz $(PACKAGES)/husky-9.tgz
	+$(Q)tools/guest-test $(KERNEL) stock real_toolchains.py $(TEST)

test-schema: $(BUILD)/release/cgfence
	$(Q)CGFENCE=$< /usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/schema

unit: | test-schema

install: install-schema
install-schema:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cgfence policies/policy.schema.json
