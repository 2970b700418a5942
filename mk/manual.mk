# Manual pages and shell completion. cgfence prints its own from its table of commands.

SHARE = $(DESTDIR)$(PREFIX)/share

$(BUILD)/manual/cgfence.1: $(BUILD)/release/cgfence
	$(Q)mkdir -p $(@D) && $(EMULATOR) $< --manual >$@
$(BUILD)/manual/cgfence.%sh: $(BUILD)/release/cgfence
	$(Q)mkdir -p $(@D) && $(EMULATOR) $< --completion $*sh >$@

MANUAL := $(addprefix $(BUILD)/manual/cgfence.,1 bash zsh)
all: $(MANUAL)

.PHONY: install-manual uninstall-manual
install: install-manual
install-manual: $(MANUAL)
	install -D -m 644 $(BUILD)/manual/cgfence.1 $(SHARE)/man/man1/cgfence.1
	install -D -m 644 docs/cgfenced.8 $(SHARE)/man/man8/cgfenced.8
	install -D -m 644 $(BUILD)/manual/cgfence.bash $(SHARE)/bash-completion/completions/cgfence
	install -D -m 644 $(BUILD)/manual/cgfence.zsh $(SHARE)/zsh/site-functions/_cgfence

uninstall: uninstall-manual
uninstall-manual:
	rm -f $(addprefix $(SHARE)/,man/man1/cgfence.1 man/man8/cgfenced.8 \
		bash-completion/completions/cgfence zsh/site-functions/_cgfence)
