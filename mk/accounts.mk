# Tests of cgfence-accounts with the real SSSD and systemd.

.PHONY: test-accounts
test-fleet: test-accounts
test-accounts: | fleet-packages
	+$(Q)tools/guest --systemd --kernel $(KERNEL) --cpus 1 --install install-unpacked-accounts -- \
		env -C tests/guest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -u -m pytest real_accounts.py
