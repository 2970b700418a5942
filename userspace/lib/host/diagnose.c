#include "host/diagnose.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "host/facts.h"

#define OLDEST_MAJOR 6
#define OLDEST_MINOR 1
#define OLDEST_MINOR_ON_ARM64 4

struct finding *findings_add(struct findings *findings, const char *check, enum finding_state state,
			     const char *format, ...)
{
	struct finding *finding = ARRAY_ADD(findings);
	va_list arguments;

	va_start(arguments, format);
	*finding = (struct finding){ check, state, xvasprintf(format, arguments), NULL };
	va_end(arguments);
	return finding;
}

int findings_first_failure(const struct findings *findings, struct error *error)
{
	FOR_EACH(finding, findings)
		if (finding->state == FINDING_FAILED)
			return fail(error, -EOPNOTSUPP, "%s%s%s", finding->detail,
				    finding->fix ? " " : "", finding->fix ?: "");
	return 0;
}

void findings_done(struct findings *findings)
{
	FOR_EACH(finding, findings) {
		free(finding->detail);
		free(finding->fix);
	}
	free(findings->items);
	*findings = (struct findings){ 0 };
}

static void examine_version(const char *root, struct findings *findings)
{
	AUTO_FREE char *release = host_read(root, "/proc/sys/kernel/osrelease");
	char *end = NULL;
	const long major = strtol(release ?: "", &end, 10);

	if (*end != '.') {
		findings_add(findings, "kernel", FINDING_UNKNOWN,
			     "The kernel's version cannot be read from /proc.");
		return;
	}
	const long minor = strtol(end + 1, NULL, 10);
	AUTO_FREE char *architecture = host_read(root, "/proc/sys/kernel/arch");
	const bool is_arm64 = text_equal(architecture, "aarch64");
	const int oldest_minor = is_arm64 ? OLDEST_MINOR_ON_ARM64 : OLDEST_MINOR;

	if (major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= oldest_minor)) {
		findings_add(findings, "kernel", FINDING_OK, "Linux %s is new enough.", release);
		return;
	}
	findings_add(findings, "kernel", FINDING_FAILED, "Linux %s is too old%s.", release,
		     is_arm64 ? ": on arm64 it lacks the BPF trampolines that hooks need" : "")
		->fix = xasprintf("Boot Linux %d.%d or newer.", OLDEST_MAJOR, oldest_minor);
}

static void examine_btf(const char *root, struct findings *findings)
{
	if (host_has(root, "/sys/kernel/btf/vmlinux")) {
		findings_add(findings, "btf", FINDING_OK, "The kernel describes its types (BTF).");
		return;
	}
	findings_add(findings, "btf", FINDING_FAILED,
		     "The kernel's BTF is missing: there is no /sys/kernel/btf/vmlinux.")
		->fix = xstrdup(host_has(root, "/sys/kernel")
					? "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as "
					  "Debian's stock kernels are."
					: "As root, run: mount -t sysfs sysfs /sys");
}

static void examine_cgroups(const char *root, struct findings *findings)
{
	AUTO_FREE char *mounts = host_read(root, "/proc/self/mountinfo");

	if (!mounts) {
		findings_add(findings, "cgroup2", FINDING_UNKNOWN,
			     "The list of mounts cannot be read from /proc.");
		return;
	}
	/* Spaces in a mount's names are escaped, so only the type can match. */
	if (strstr(mounts, " - cgroup2 ")) {
		findings_add(findings, "cgroup2", FINDING_OK, "cgroup v2 is mounted.");
		return;
	}
	findings_add(findings, "cgroup2", FINDING_FAILED, "cgroup v2 is not mounted.")->fix =
		xstrdup(strstr(mounts, " - cgroup ")
				? "This machine uses cgroup v1. With systemd, boot with "
				  "systemd.unified_cgroup_hierarchy=1; otherwise, as root, run: "
				  "mkdir -p /sys/fs/cgroup/unified && "
				  "mount -t cgroup2 cgroup2 /sys/fs/cgroup/unified"
				: "As root, run: mount -t cgroup2 cgroup2 /sys/fs/cgroup");
}

static bool lists_bpf(const char *list)
{
	AUTO_FREE char *bounded = xasprintf(",%s,", list);

	return strstr(bounded, ",bpf,") != NULL;
}

/* Returns false if the kernel was built without the BPF LSM. */
static bool examine_build(const char *root, const char *active, struct findings *findings)
{
	AUTO_FREE char *value = active && lists_bpf(active)
					? xstrdup("y")
					: host_build_option(root, "CONFIG_BPF_LSM");

	if (!value)
		findings_add(findings, "bpf-lsm", FINDING_UNKNOWN,
			     "No kernel configuration was found to look up CONFIG_BPF_LSM in.");
	else if (text_equal(value, "y"))
		findings_add(findings, "bpf-lsm", FINDING_OK,
			     "The kernel has the BPF LSM built in.");
	else
		findings_add(findings, "bpf-lsm", FINDING_FAILED,
			     "The kernel was built without the BPF LSM.")
			->fix =
			xstrdup("Boot a kernel built with CONFIG_BPF_LSM=y, as Debian's stock "
				"kernels are.");
	return !value || text_equal(value, "y");
}

static char *boot_line_fix(const char *list)
{
	return xasprintf("Run `sudo cgfence setup` and reboot, or boot with lsm=%s%sbpf yourself.",
			 list, *list ? "," : "");
}

static void examine_lsm_list(const char *root, const char *active, struct findings *findings)
{
	AUTO_FREE char *booted = active ? NULL : host_boot_option(root, "lsm");
	AUTO_FREE char *built = active || booted ? NULL : host_build_option(root, "CONFIG_LSM");
	const char *list = active ?: booted ?: built;
	const char *source = active   ? "the active LSM list"
			     : booted ? "the boot line's LSM list"
				      : "the kernel's default LSM list";

	if (!list)
		findings_add(findings, "lsm-list", FINDING_UNKNOWN,
			     "The active LSM list cannot be read.")
			->fix = xstrdup("To see it, run as root: "
					"mount -t securityfs securityfs /sys/kernel/security");
	else if (lists_bpf(list))
		findings_add(findings, "lsm-list", FINDING_OK, "bpf is in %s (%s).", source, list);
	else
		findings_add(findings, "lsm-list", FINDING_FAILED,
			     "bpf is not in %s (%s), so the hooks would never fire.", source, list)
			->fix = boot_line_fix(list);
}

static void examine_lockdown(const char *root, struct findings *findings)
{
	AUTO_FREE char *modes = host_read(root, "/sys/kernel/security/lockdown");

	if (modes && strstr(modes, "[confidentiality]"))
		findings_add(
			findings, "lockdown", FINDING_FAILED,
			"Kernel lockdown is at `confidentiality`, which keeps BPF programs from "
			"reading kernel memory.")
			->fix = xstrdup("Boot with lockdown=integrity.");
	else if (modes)
		findings_add(findings, "lockdown", FINDING_OK,
			     "Kernel lockdown allows the programs.");
}

void host_examine(const char *root, struct findings *findings)
{
	AUTO_FREE char *active = host_read(root, "/sys/kernel/security/lsm");

	examine_version(root, findings);
	examine_btf(root, findings);
	examine_cgroups(root, findings);
	if (examine_build(root, active, findings))
		examine_lsm_list(root, active, findings);
	examine_lockdown(root, findings);
}

void host_examine_shortcuts(const char *root, struct findings *findings)
{
	AUTO_FREE char *lost = host_read(root, LOST_SHORTCUTS_FILE);
	char *rest = lost;

	if (lost && !*lost) {
		findings_add(findings, "shortcuts", FINDING_OK,
			     "Every shortcut works on this kernel.");
		return;
	}
	for (const char *line; (line = strsep(&rest, "\n"));)
		findings_add(findings, "shortcuts", FINDING_WARNING, "%s", line)->fix =
			xstrdup("Install a newer cgfence. Until then, every rule still holds.");
}

const char *host_start_command(const char *root)
{
	const bool has_unit = host_has(root, "/lib/systemd/system/cgfenced.service") ||
			      host_has(root, "/usr/local/lib/systemd/system/cgfenced.service") ||
			      host_has(root, "/etc/systemd/system/cgfenced.service");

	return has_unit && host_has(root, "/run/systemd/system")
		       ? "sudo systemctl enable --now cgfenced"
		       : "sudo cgfenced";
}

int host_check(struct error *error)
{
	AUTO_FINDINGS struct findings findings = { 0 };

	host_examine("", &findings);
	return findings_first_failure(&findings, error);
}
