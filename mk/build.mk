# The programs. Each flavour of object file has its own folder under $(BUILD).

CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool || echo bpftool)
OPTIMISED := -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
CFLAGS ?= $(OPTIMISED)
CXXFLAGS ?= $(OPTIMISED)
LDFLAGS ?= -Wl,-z,relro,-z,now

# A newer compiler or library brings new warnings, which must not stop a user's build.
FATAL_WARNINGS := $(if $(filter 1,$(WERROR)),-Werror)
WARNINGS := -Wall -Wextra $(FATAL_WARNINGS) -Wshadow -Wformat=2 -Wstrict-prototypes -Wvla
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DCGFENCE_VERSION='"$(VERSION)"' \
	-Iinclude -Iuserspace -isystem $(BUILD)/bpf $(WARNINGS)
# For the BPF target clang does not know where this machine's <asm/types.h> is.
SYSTEM_INCLUDES := $(shell LC_ALL=C $(CC) -E -v -x c /dev/null 2>&1 | \
	sed -n '/<...> search starts/,/^End of search/s|^ /|-idirafter /|p')
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Iinclude -Ibpf $(WARNINGS) \
	-Wno-unused-parameter $(SYSTEM_INCLUDES)

CLI_LIBS := -lyaml -ljansson -lidn2
DAEMON_LIBS := -lbpf -lsystemd -ljansson -lidn2 -lcrypto

SOURCES := $(wildcard userspace/*/*.c)
LIBRARY_SOURCES := $(filter-out %/main.c,$(SOURCES))
BPF_SOURCES := $(wildcard bpf/*.bpf.c)

# flavour NAME,COMPILER,FLAGS: objects, one archive and the programs in $(BUILD)/NAME.
define flavour
$(BUILD)/$(1)/%.o: %.c
	$$(call say,CC,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$(2) $$(SOURCE_FLAGS) -Wmissing-prototypes $$(CPPFLAGS) $(3) -MD -MP -c $$< -o $$@
$(BUILD)/$(1)/libcgfence.a: $(LIBRARY_SOURCES:%.c=$(BUILD)/$(1)/%.o)
	$(Q)rm -f $$@ && $$(AR) qcs $$@ $$^
$(BUILD)/$(1)/cgfence: $(BUILD)/$(1)/userspace/cli/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$(2) $(3) $$(LDFLAGS) $$^ $$(CLI_LIBS) -o $$@
$(BUILD)/$(1)/cgfenced: $(BUILD)/$(1)/userspace/daemon/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$(2) $(3) $$(LDFLAGS) $$^ $$(DAEMON_LIBS) -o $$@
$(BUILD)/$(1)/cgfence-gateway: $(BUILD)/$(1)/userspace/resolver/main.o $(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$(2) $(3) $$(LDFLAGS) $$^ $$(RESOLVER_LIBS) $$(GATEWAY_LIBS) -o $$@
$(BUILD)/$(1)/userspace/kernel/object.o: $(BUILD)/bpf/cgfence.skel.h
-include $(wildcard $(BUILD)/$(1)/*/*/*.d)
endef

$(eval $(call flavour,release,$$(CC),$$(CFLAGS)))

.PHONY: all install uninstall
all: $(BUILD)/release/cgfence $(BUILD)/release/cgfenced $(BUILD)/release/cgfence-gateway

# The policies are found from the program's own place, so PREFIX is not compiled in.
install: all
	install -D -m 755 $(BUILD)/release/cgfence $(DESTDIR)$(PREFIX)/bin/cgfence
	install -D -m 755 $(BUILD)/release/cgfenced $(DESTDIR)$(PREFIX)/bin/cgfenced
	install -D -m 755 -t $(DESTDIR)$(PREFIX)/libexec/cgfence $(BUILD)/release/cgfence-gateway
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cgfence/policies policies/*.yaml

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/cgfence $(DESTDIR)$(PREFIX)/bin/cgfenced
	rm -rf $(DESTDIR)$(PREFIX)/share/cgfence $(DESTDIR)$(PREFIX)/libexec/cgfence
