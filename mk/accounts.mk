# The userdb service that sandboxes may ask, and its tests with the real SSSD and systemd.

ACCOUNTS_PROGRAM := $(BUILD)/release/cgfence-accounts

$(ACCOUNTS_PROGRAM): $(BUILD)/release/userspace/accounts/main.o $(BUILD)/release/libcgfence.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed -lbpf -ljansson -o $@

.PHONY: install-accounts test-accounts
all: $(ACCOUNTS_PROGRAM)
install: install-accounts
install-accounts: $(ACCOUNTS_PROGRAM)
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/libexec/cgfence $^

test-fleet: test-accounts
test-accounts: | fleet-packages
	+$(Q)tools/guest --systemd --kernel $(KERNEL) --cpus 1 --install install-unpacked-accounts -- \
		env -C tests/guest PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -u -m pytest real_accounts.py
