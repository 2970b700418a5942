# cmocka tests: each tests/unit/**/*_test.c is one program, under ASan and UBSan.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(basename $(sort $(shell find tests/unit -name '*_test.c')))
UNIT_SUPPORT := $(patsubst %.c,%.o,$(wildcard tests/unit/support/*.c))

$(eval $(call flavour,sanitize,$$(CC),$$(SANITIZE)))
$(call test_program,sanitize,%_test,%_test.o $(UNIT_SUPPORT),-lcmocka)

# The sanitizers need system calls that no helper's filter allows. The guests run the real filters.
SANITIZED_HELPERS := $(filter $(BUILD)/sanitize/cgfence-%,$(PROGRAMS:%=$(BUILD)/sanitize/%))
$(SANITIZED_HELPERS): $(BUILD)/sanitize/tests/coverage/unfiltered.o
$(SANITIZED_HELPERS): private LDFLAGS += -Wl,--wrap=helper_confine

.PHONY: unit
unit: $(UNIT_TESTS:%=$(BUILD)/sanitize/%)
	$(Q)set -e; for test in $^; do echo "$$test"; "$$test"; done
