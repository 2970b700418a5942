# `make ARCH=arm64` or `ARCH=amd64` builds for that architecture, with Debian's cross compilers
# unless it is this machine's own.

# Only the command line counts: other projects put an ARCH of their own in the environment.
ARCH :=
PROCESSOR_amd64 := x86_64
PROCESSOR_arm64 := aarch64
PROCESSOR := $(PROCESSOR_$(ARCH))
CROSS := $(filter-out $(shell uname -m),$(PROCESSOR))

ifneq ($(ARCH),)
ifeq ($(PROCESSOR),)
$(error ARCH=$(ARCH) is not supported: choose amd64 or arm64)
endif
endif

ifneq ($(CROSS),)
CC := $(PROCESSOR)-linux-gnu-gcc
CXX := $(PROCESSOR)-linux-gnu-g++
AR := $(PROCESSOR)-linux-gnu-ar
# cgfence is run to print its manual page and completions.
EMULATOR := qemu-$(PROCESSOR)
# Keeps the objects apart from this machine's own.
BUILD := $(BUILD:%/$(ARCH)=%)/$(ARCH)
endif
