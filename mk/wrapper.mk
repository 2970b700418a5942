# The folder that comes first on a sandbox's PATH, and the line that keeps it there in login shells.

WRAPPER_DIR = $(DESTDIR)$(PREFIX)/$(LIBEXEC)/git
PROFILE_DIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)/profile.d

all: | $(BUILD)/release/git
$(BUILD)/release/git:
	$(Q)mkdir -p $@ && ln -sf ../cgfence-git $@/git

.PHONY: install-wrapper uninstall-wrapper
install: install-wrapper
install-wrapper:
	install -d $(WRAPPER_DIR)
	ln -sf ../cgfence-git $(WRAPPER_DIR)/git
	install -D -m 644 userspace/git/profile.sh $(DESTDIR)$(PROFILE_DIR)/cgfence.sh

uninstall: uninstall-wrapper
uninstall-wrapper:
	rm -f $(DESTDIR)$(PROFILE_DIR)/cgfence.sh
