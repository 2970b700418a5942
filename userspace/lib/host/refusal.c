/* The kernel gives only an errno for a refused load; the rest is worked out from the machine. */
#include "host/diagnose.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>

#include "base/text.h"
#include "host/facts.h"

/* The kernel's own ENOTSUPP, which libc has no name for. */
#define KERNEL_ENOTSUPP 524

static bool lacks_capabilities(const char *status)
{
	AUTO_FREE char *effective = host_status_value(status, "CapEff");

	return effective && !(strtoull(effective, NULL, 16) & 1ULL << CAP_SYS_ADMIN);
}

static bool in_user_namespace(const char *root)
{
	AUTO_FREE char *map = host_read(root, "/proc/self/uid_map");

	return map && !strstr(map, "4294967295");
}

static const char *explain_permission(const char *root, const char *status)
{
	AUTO_FREE char *seccomp = host_status_value(status, "Seccomp");

	if (lacks_capabilities(status))
		return "This process lacks CAP_SYS_ADMIN. Start cgfenced as root, with all of "
		       "root's capabilities.";
	if (in_user_namespace(root))
		return "This is a user namespace, as in a container, and its root may not load "
		       "them. Start cgfenced on the host.";
	if (text_equal(seccomp, "2"))
		return "This process is under a seccomp filter, which may forbid bpf(). Start "
		       "cgfenced outside the container, or allow bpf() in its service.";
	return "It refuses them even to root, as hardened kernels and those of some hosted "
	       "machines do. Boot a stock distribution kernel, or use a virtual machine that does "
	       "(`make demo` boots one).";
}

static const char *explain_code(const char *root, const char *status, int code)
{
	switch (code) {
	case EPERM:
		return explain_permission(root, status);
	case ENOSYS:
		return "It has no bpf() call. Boot a kernel built with CONFIG_BPF_SYSCALL=y.";
	case ENOMEM:
		return "It is short of memory. Free some, or raise the daemon's memory limit.";
	case KERNEL_ENOTSUPP:
	case EOPNOTSUPP:
		return "It cannot attach to LSM hooks. Boot a kernel built with CONFIG_BPF_JIT=y "
		       "and CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS=y.";
	default:
		return NULL;
	}
}

void host_explain_load_failure(const char *root, const char *status, int code, const char *log,
			       struct error *error)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	struct error failure;

	code = abs(code);
	host_examine(root, &findings);
	const bool is_unfit = findings_first_failure(&findings, &failure) < 0;
	const char *cause = is_unfit ? failure.text : explain_code(root, status, code);
	AUTO_FREE char *refusal = xasprintf("The kernel refused to load the BPF-LSM programs (%s)",
					    strerror(code == KERNEL_ENOTSUPP ? EOPNOTSUPP : code));

	if (cause && log)
		error_set(error, "%s. %s The loader's log is in %s", refusal, cause, log);
	else if (cause)
		error_set(error, "%s. %s", refusal, cause);
	else if (log)
		error_set(error, "%s: install a newer cgfence, or report the verifier's log, %s",
			  refusal, log);
	else
		error_set(error, "%s: install a newer cgfence, or report this with `uname -a`.",
			  refusal);
}
