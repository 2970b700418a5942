VERSION := 0.1.0
PREFIX ?= /usr/local
BUILD ?= build

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' '$(1)' '$(2)')

include mk/build.mk mk/unit.mk
include $(filter-out mk/build.mk mk/unit.mk,$(wildcard mk/*.mk))

.PHONY: clean
clean:
	rm -rf $(BUILD)
