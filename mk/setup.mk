# `cgfence setup` through real boot loaders, in guests.

LOADER ?= grub
UNPACKED := $(BUILD)/unpacked
PACKAGES_OF_grub := grub-common grub2-common grub-pc-bin
PACKAGES_OF_systemd-boot := systemd-boot-efi ovmf mtools
PACKAGES_OF_accounts := sssd-common sssd-proxy libnss-sss libnss-extrausers libnss-systemd systemd-userdbd

$(UNPACKED)/%.tar: tests/setup/unpack | fleet-packages
	$(Q)tests/setup/unpack $(UNPACKED)/$* $(PACKAGES_OF_$*)
	$(Q)tar -C $(UNPACKED)/$* --owner=0 --group=0 --exclude=./usr/lib/grub/i386-pc \
		--exclude='*.fd' -cf $@ .

install-unpacked-%: install $(UNPACKED)/%.tar
	install -D -m 644 $(UNPACKED)/$*.tar $(DESTDIR)$(PREFIX)/src/unpacked.tar

.PHONY: test-setup
test-setup: $(UNPACKED)/$(LOADER).tar
	+$(Q)LOADER=$(LOADER) UNPACKED=$(abspath $(UNPACKED)/$(LOADER)) tools/guest --systemd \
		--kernel $(KERNEL) --cpus 1 --no-bpf-lsm --launcher $(abspath tests/setup/launcher) \
		--install install-unpacked-$(LOADER) -- tests/setup/reboots $(LOADER)

test-fleet: test-setup
