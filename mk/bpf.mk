# The BPF programs, linked into one object and embedded in the daemon through a skeleton.

# bpf_flavour FOLDER,FLAGS
define bpf_flavour
$(BUILD)/$(1)/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*/*.h include/cgfence/*.h)
	$$(call say,BPF,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$$(CLANG) $$(BPF_FLAGS) $(2) -fdebug-prefix-map=$$(CURDIR)=. -c $$< -o $$@
$(BUILD)/$(1)/cgfence.o: $(BPF_SOURCES:bpf/%.c=$(BUILD)/$(1)/%.o)
	$(Q)$$(BPFTOOL) gen object $$@ $$^
$(BUILD)/$(1)/cgfence.skel.h: $(BUILD)/$(1)/cgfence.o
	$$(call say,SKEL,$$@)
	$(Q)$$(BPFTOOL) gen skeleton $$< name cgfence > $$@
endef

$(eval $(call bpf_flavour,bpf,))

# The same daemon with different programs, for testing an upgrade.
$(eval $(call bpf_flavour,bpf-next,-DCACHE_ENTRIES=4096))

$(BUILD)/release/next-object.o: userspace/lib/kernel/object.c $(BUILD)/bpf-next/cgfence.skel.h
	$(Q)$(CC) -isystem $(BUILD)/bpf-next $(SOURCE_FLAGS) $(CFLAGS) -c $< -o $@
$(eval $(call link_rule,$(BUILD)/release/cgfenced-next,$(BUILD)/release/userspace/cgfenced/main.o \
	$(BUILD)/release/next-object.o $(call archives_of,release,cgfenced), \
	$$(release.linker),$(cgfenced.system)))
