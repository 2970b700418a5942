# `cgfence import` against sandbox-runtime itself, from npm, so not part of `make test`.

SRT := build/srt
SEED ?= 1
ROUNDS ?= 100

$(SRT)/package.json: mk/import.mk
	$(Q)mkdir -p $(@D)
	npm install --no-audit --no-fund --prefix $(@D) @anthropic-ai/sandbox-runtime

.PHONY: test-import
test-import: $(SRT)/package.json $(BUILD)/release/cgfence
	$(Q)command -v bwrap >/dev/null || tools/install-packages test
	$(Q)tests/import/compare.py --cgfence $(BUILD)/release/cgfence --srt $(SRT) --seed $(SEED) \
		--rounds $(ROUNDS)
