# cmocka tests: each tests/unit/**/*_test.c is one program, under ASan and UBSan.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst %.c,%,$(wildcard tests/unit/*/*_test.c))
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
UNIT_LIBS := -lcmocka -Wl,--as-needed $(CLI_LIBS) $(DAEMON_LIBS)

# unit_flavour NAME,COMPILER,FLAGS
define unit_flavour
$(BUILD)/$(1)/%_test: $(BUILD)/$(1)/%_test.o $(UNIT_SUPPORT:%.c=$(BUILD)/$(1)/%.o) \
		$(BUILD)/$(1)/libcgfence.a
	$$(call say,LINK,$$@)
	$(Q)$(2) $(3) $$^ $$(UNIT_LIBS) -o $$@
$(BUILD)/$(1)/tests/%.o: SOURCE_FLAGS += -Itests/unit
-include $(wildcard $(BUILD)/$(1)/tests/unit/*/*.d)
endef

$(eval $(call flavour,sanitize,$$(CC),$$(SANITIZE)))
$(eval $(call unit_flavour,sanitize,$$(CC),$$(SANITIZE)))

.PHONY: unit
unit: $(UNIT_TESTS:%=$(BUILD)/sanitize/%)
	$(Q)set -e; for test in $^; do echo "$$test"; "$$test"; done
