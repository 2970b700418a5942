# Checks of what policies/ ships.

# The tests look for them here, whatever BUILD is.
PACKAGES := build/packages

$(PACKAGES)/husky-%.tgz:
	$(Q)mkdir -p $(@D)
	$(Q)mv "$(@D)/$$(npm pack --silent --pack-destination $(@D) husky@$*)" $@

$(PACKAGES)/node:
	$(Q)npm install --silent --prefix $@ pnpm@10 vite@7

$(PACKAGES)/uv:
	$(Q)micromamba create -y -q -p $@ -c conda-forge uv

$(PACKAGES)/gh:
	$(Q)micromamba create -y -q -p $@ -c conda-forge gh

.PHONY: test-presets test-schema install-schema
# Real builds. Slow, and in need of large packages, so not part of `make test`.
test-presets:
	$(Q)tools/install-packages build guest test toolchains
	$(Q)$(MAKE) --no-print-directory $(PACKAGES)/husky-8.tgz $(PACKAGES)/husky-9.tgz \
		$(PACKAGES)/node $(PACKAGES)/uv $(PACKAGES)/gh
	+$(Q)tools/guest-test $(KERNEL) stock real_toolchains.py real_tools.py real_code_host.py $(TEST)

test-schema: $(BUILD)/release/cgfence
	$(Q)CGFENCE=$< /usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/schema

unit: | test-schema

install: install-schema
install-schema:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cgfence policies/policy.schema.json
