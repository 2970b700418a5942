# How the programs are built and installed. Each flavour of object file has its own folder under $(BUILD).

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
	-Iinclude -Iuserspace/lib -Iuserspace -isystem $(BUILD)/bpf $(WARNINGS)
# For the BPF target clang does not know where this machine's <asm/types.h> is.
SYSTEM_INCLUDES := $(shell LC_ALL=C $(CC) -E -v -x c /dev/null 2>&1 | \
	sed -n '/<...> search starts/,/^End of search/s|^ /|-idirafter /|p')
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Iinclude -Ibpf $(WARNINGS) \
	-Wno-unused-parameter $(SYSTEM_INCLUDES)

sources_in = $(wildcard $(1)/*.c $(1)/*/*.c)
PROGRAM_FOLDERS := $(foreach name,$(PROGRAMS),$($(name).folder))
FOLDERS := $(PROGRAM_FOLDERS) $(LIBRARIES:%=lib/%)
SOURCES := $(foreach folder,$(FOLDERS),$(call sources_in,userspace/$(folder)))
BPF_SOURCES := $(wildcard bpf/*/*.bpf.c)

# archives_of FLAVOUR,PROGRAM
archives_of = $(patsubst %,$(BUILD)/$(1)/userspace/%.a,$($(2).folder) $($(2).libraries:%=lib/%))
# A test may link anything.
all_archives = $(FOLDERS:%=$(BUILD)/$(1)/userspace/%.a)
ALL_SYSTEM_LIBS := $(sort $(foreach name,$(PROGRAMS),$($(name).system)))

# link_rule TARGET,PREREQUISITES,COMPILER AND FLAGS,SYSTEM LIBRARIES
define link_rule
$(1): $(2)
	$$(call say,LINK,$$@)
	$(Q)$(3) $$(LDFLAGS) $$(filter %.o,$$^) -Wl,--start-group $$(filter %.a,$$^) \
		-Wl,--end-group,--as-needed $(4) -o $$@
endef

# archive_rule FLAVOUR,FOLDER: all but its main()
define archive_rule
$(BUILD)/$(1)/userspace/$(2).a: \
		$(patsubst %.c,$(BUILD)/$(1)/%.o,$(filter-out %/main.c,$(call sources_in,userspace/$(2))))
	$(Q)mkdir -p $$(@D) && rm -f $$@ && $$(AR) qcsT $$@ $$^
endef

# flavour NAME,COMPILER,FLAGS: objects, archives and programs in $(BUILD)/NAME.
define flavour
$(1).linker = $(2) $(3)
$(BUILD)/$(1)/%.o: %.c
	$$(call say,CC,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$(2) $$(SOURCE_FLAGS) -Wmissing-prototypes $$(CPPFLAGS) $(3) -MD -MP -c $$< -o $$@
$(foreach folder,$(FOLDERS),$(eval $(call archive_rule,$(1),$(folder))))
$(foreach name,$(PROGRAMS),$(eval $(call link_rule,$(BUILD)/$(1)/$(name), \
	$(BUILD)/$(1)/userspace/$($(name).folder)/main.o $(call archives_of,$(1),$(name)), \
	$$($(1).linker),$($(name).system))))
$(BUILD)/$(1)/tests/%.o: SOURCE_FLAGS += -Itests/unit
$(BUILD)/$(1)/userspace/lib/kernel/object.o: $(BUILD)/bpf/cgfence.skel.h
-include $(shell find $(BUILD)/$(1) -name '*.d' 2>/dev/null)
endef

# test_program FLAVOUR,NAME OR PATTERN,OBJECTS,FURTHER FLAGS
test_program = $(eval $(call link_rule,$(BUILD)/$(1)/$(2), \
	$(addprefix $(BUILD)/$(1)/,$(3)) $(call all_archives,$(1)), \
	$$($(1).linker),$(ALL_SYSTEM_LIBS) $(4)))

# install_programs FLAVOUR
install_programs = $(foreach name,$(PROGRAMS),install -D -m 755 $(BUILD)/$(1)/$(name) \
	$(DESTDIR)$(PREFIX)/$($(name).place)/$(name) &&) true

$(eval $(call flavour,release,$$(CC),$$(CFLAGS)))

.PHONY: all install uninstall
all: $(PROGRAMS:%=$(BUILD)/release/%)

# The policies are found from the program's own place, so PREFIX is not compiled in.
install: all
	$(call install_programs,release)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/cgfence/policies policies/*.yaml

uninstall:
	rm -f $(DESTDIR)$(PREFIX)/bin/cgfence $(DESTDIR)$(PREFIX)/bin/cgfenced
	rm -rf $(DESTDIR)$(PREFIX)/share/cgfence $(DESTDIR)$(PREFIX)/$(LIBEXEC)
