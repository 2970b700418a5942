# The benchmark. docs/performance.md gives its method.

BENCH_SOURCES := $(wildcard tools/benchmark/*.c)
BENCH_HELPERS := $(BENCH_SOURCES:tools/benchmark/%.c=$(BUILD)/bench/bin/%)

$(BUILD)/bench/bin/empty-hooks: BENCH_LIBS := -lbpf
$(BUILD)/bench/bin/%: tools/benchmark/%.c
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) -O2 $< $(BENCH_LIBS) -o $@

$(BUILD)/bench/headers.tar.gz:
	$(Q)mkdir -p $(@D) && tar -czf $@ -C /usr/include c++ linux openssl

.PHONY: bench bench-programs
bench-programs: all $(BENCH_HELPERS) $(BUILD)/bench/headers.tar.gz
	$(Q)$(MAKE) -s install DESTDIR= PREFIX=$(abspath $(BUILD)/bench)

bench:
	$(Q)tools/install-packages build guest bench
	$(Q)$(MAKE) $(PARALLEL) -s bench-programs >&2
	$(Q)tools/bench --programs $(abspath $(BUILD)/bench) $(if $(KERNELS),--kernels $(KERNELS)) \
		$(if $(PROFILE),--profile) $(if $(ONLY),--only $(ONLY))
