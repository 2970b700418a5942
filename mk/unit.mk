# cmocka tests: each tests/unit/**/*_test.c is one program, under ASan and UBSan.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(basename $(sort $(shell find tests/unit -name '*_test.c')))
UNIT_SUPPORT := $(patsubst %.c,%.o,$(wildcard tests/unit/support/*.c))

$(eval $(call flavour,sanitize,$$(CC),$$(SANITIZE)))
$(call test_program,sanitize,%_test,%_test.o $(UNIT_SUPPORT),-lcmocka)

.PHONY: unit
unit: $(UNIT_TESTS:%=$(BUILD)/sanitize/%)
	$(Q)set -e; for test in $^; do echo "$$test"; "$$test"; done
