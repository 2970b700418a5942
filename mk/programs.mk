# Every program, and all that it may link. Using a library outside its row is a link error.

# The folders of userspace/lib. Each may include only those before it.
LIBRARIES := base process host ip http rules decide table eventlog control checked login policy explain bundle \
	ceiling cgroup btf kernel authority

LIBEXEC := libexec/cgfence
# Debian 12 has llhttp only as sources, which gateway.mk compiles.
LLHTTP_SOURCES := $(if $(wildcard /usr/include/llhttp.h),,$(wildcard /usr/share/llhttp/*.c))
LLHTTP := $(if $(LLHTTP_SOURCES),,llhttp)

# program NAME, its folder in userspace, where it is installed, LIBRARIES, system libraries
define program
PROGRAMS += $(strip $(1))
$(strip $(1)).folder := $(strip $(2))
$(strip $(1)).place := $(strip $(3))
$(strip $(1)).libraries := $(4)
$(strip $(1)).system := $(addprefix -l,$(5) $(if $(filter $(LIBEXEC),$(3)),seccomp))
endef

$(eval $(call program, cgfence, cgfence, bin, \
	base process host ip decide rules table explain eventlog control checked login policy bundle \
	ceiling, \
	yaml jansson idn2 md resolv z))

$(eval $(call program, cgfenced, cgfenced, bin, \
	base process ip rules decide eventlog control bundle cgroup kernel, \
	bpf elf systemd jansson crypto z))

$(eval $(call program, cgfence-accounts, accounts, $(LIBEXEC), \
	base process, \
	bpf jansson))

$(eval $(call program, cgfence-authority, authority, $(LIBEXEC), \
	base process authority, \
	crypto jansson))

$(eval $(call program, cgfence-ceiling, ceiling, $(LIBEXEC), \
	base process ip rules table eventlog policy bundle ceiling, \
	yaml jansson idn2 crypto md resolv))

$(eval $(call program, cgfence-compile, compile, $(LIBEXEC), \
	base process ip rules decide table explain, \
	jansson idn2))

$(eval $(call program, cgfence-engine, engine, $(LIBEXEC), \
	base ip http rules decide control, \
	archive event_extra event_core $(LLHTTP) jansson idn2 crypto))

$(eval $(call program, cgfence-explain, explain, $(LIBEXEC), \
	base process ip rules decide eventlog explain, \
	jansson idn2))

$(eval $(call program, cgfence-fetch, fetch, $(LIBEXEC), \
	base process ip rules, \
	curl jansson))

$(eval $(call program, cgfence-gateway, gateway, $(LIBEXEC), \
	base process ip http rules decide authority, \
	cares ldns event_core ssl crypto $(LLHTTP) nghttp2 jansson idn2 z))

$(eval $(call program, cgfence-git, git, $(LIBEXEC), \
	base, \
	))

$(eval $(call program, cgfence-git-run, git-run, $(LIBEXEC), \
	base process ip rules table control checked, \
	jansson idn2))

$(eval $(call program, cgfence-gpg, gpg, $(LIBEXEC), \
	base, \
	))

$(eval $(call program, cgfence-gzip, gzip, $(LIBEXEC), \
	base process eventlog, \
	jansson z))

$(eval $(call program, cgfence-left, left, $(LIBEXEC), \
	base process ip rules policy, \
	jansson idn2))

$(eval $(call program, cgfence-login, keeper, $(LIBEXEC), \
	base login, \
	curl jansson md resolv))

$(eval $(call program, cgfence-metrics, metrics, $(LIBEXEC), \
	base process ip eventlog, \
	event_extra event_core jansson))

$(eval $(call program, cgfence-monitor, monitor, $(LIBEXEC), \
	base process ip, \
	jansson))

$(eval $(call program, cgfence-notice, notice, $(LIBEXEC), \
	base process eventlog, \
	systemd jansson))

$(eval $(call program, cgfence-preflight, preflight, $(LIBEXEC), \
	base process host btf, \
	bpf elf jansson z))

$(eval $(call program, cgfence-settings, settings, $(LIBEXEC), \
	base process ip rules table policy ceiling, \
	yaml jansson idn2 resolv))

$(eval $(call program, cgfence-signer, signer, $(LIBEXEC), \
	base process ip rules decide control policy, \
	crypto jansson idn2))

$(eval $(call program, cgfence-sink, sink, $(LIBEXEC), \
	base process eventlog, \
	curl ssl crypto jansson z))
