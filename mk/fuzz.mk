# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target, with its seeds in tests/fuzz/corpus/NAME/.

FUZZ ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 60
# The other flavours answer for warnings, and clang has some that gcc lacks.
FUZZ_FLAGS := $(SANITIZE) -fsanitize=fuzzer-no-link -w

$(eval $(call flavour,fuzz,$$(CLANG),$$(FUZZ_FLAGS)))
$(call test_program,fuzz,%_fuzz,tests/fuzz/%_fuzz.o,-fsanitize=fuzzer)
$(call test_program,sanitize,%_replay,tests/fuzz/%_fuzz.o tests/fuzz/replay.o)

.PHONY: fuzz fuzz-replay
# What it finds, new inputs and failing ones alike, stays in $(BUILD)/fuzz.
fuzz: $(FUZZ:%=$(BUILD)/fuzz/%_fuzz)
	$(Q)set -e; for name in $(FUZZ); do \
		mkdir -p $(BUILD)/fuzz/corpus/$$name; \
		$(BUILD)/fuzz/$${name}_fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
			-artifact_prefix=$(BUILD)/fuzz/$$name- \
			$(BUILD)/fuzz/corpus/$$name tests/fuzz/corpus/$$name; \
	done

fuzz-replay: $(FUZZ:%=$(BUILD)/sanitize/%_replay)
	$(Q)set -e; for name in $(FUZZ); do \
		$(BUILD)/sanitize/$${name}_replay tests/fuzz/corpus/$$name/*; \
	done

unit: | fuzz-replay
