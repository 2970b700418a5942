VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' '$(1)' '$(2)')

FIRST := mk/cross.mk mk/programs.mk mk/build.mk mk/unit.mk
include $(FIRST)
include $(filter-out $(FIRST),$(wildcard mk/*.mk))

.PHONY: clean
clean:
	rm -rf $(BUILD)
