# Format and static analysis. clang-tidy leaves a stamp, so it sees only what changed.

C_FILES = $(shell find $(wildcard bpf include userspace tests tools) -name '*.[ch]')
with_first_line = $(shell find tools tests .ci -type f ! -name '*.pyc' ! -path '*/corpus/*' -exec \
	awk '/$(1)/ { print FILENAME } { nextfile }' {} +)
SHELL_SCRIPTS = $(call with_first_line,^.!.*sh$$|^. shellcheck)
PYTHON_SCRIPTS = $(call with_first_line,^.!.*python)
HEADERS := $(shell find bpf include userspace -name '*.h')
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(SOURCES) $(BPF_SOURCES) $(BENCH_SOURCES))

$(BUILD)/tidy/userspace/%.ok $(BUILD)/tidy/tools/%.ok: TIDY_FLAGS = $(SOURCE_FLAGS)
$(BUILD)/tidy/bpf/%.ok: TIDY_FLAGS = $(BPF_FLAGS)
$(BUILD)/tidy/userspace/lib/kernel/object.c.ok: $(BUILD)/bpf/cgfence.skel.h
$(BUILD)/tidy/%.ok: % $(HEADERS) .clang-tidy
	$(call say,TIDY,$<)
	$(Q)mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	$(Q)touch $@

# The folders of userspace/cgfenced. Each may include only those before it.
DAEMON_FOLDERS := settings monitor core dns report gateway systemd enforce fleet api
DAEMON_MOST_LINES := 12000
DAEMON_SOURCES := $(foreach folder,cgfenced $(cgfenced.libraries:%=lib/%), \
	$(call sources_in,userspace/$(folder)))

.PHONY: lint lint-format lint-c lint-symbols lint-includes lint-daemon lint-shell lint-python format
lint:
	$(Q)tools/install-packages build lint
	$(Q)$(MAKE) $(PARALLEL) -k lint-format lint-shell lint-python lint-includes lint-c \
		lint-symbols lint-daemon

lint-format:
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-c: $(TIDY_STAMPS)

# From two archives the linker would silently take either of two namesakes.
lint-symbols: $(call all_archives,release)
	$(Q)! nm -g --defined-only --format=just-symbols $^ | sort | uniq -d | \
		sed -n 's/^[a-z][a-z0-9_]*$$/& is defined twice/p' | grep .

lint-includes:
	$(Q)tools/lint-includes --libraries '$(LIBRARIES)' --daemon-folders '$(DAEMON_FOLDERS)' \
		$(foreach name,$(PROGRAMS),'$($(name).folder) $($(name).libraries)')

lint-daemon: $(DAEMON_SOURCES:%.c=$(BUILD)/release/%.o)
	$(Q)tools/lint-daemon --build $(BUILD)/release --most-lines $(DAEMON_MOST_LINES) \
		$(DAEMON_SOURCES)

lint-shell:
	$(Q)shellcheck $(SHELL_SCRIPTS)

lint-python:
	$(Q)flake8 tools tests $(PYTHON_SCRIPTS)
	$(Q)MYPYPATH=tools mypy --strict --scripts-are-modules --cache-dir $(BUILD)/mypy \
		$(filter tools/%,$(PYTHON_SCRIPTS)) $(wildcard tools/*/*.py)

format:
	$(Q)clang-format -i $(C_FILES)
