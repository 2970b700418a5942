#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "host/diagnose.h"

#include "support/testing.h"

static char root[64];
static struct error error;

static void put(const char *path, const char *text)
{
	AUTO_FREE char *full = xasprintf("%s%s", root, path);
	AUTO_FREE char *folder = xstrndup(full, (size_t)(strrchr(full, '/') - full));

	assert_int_equal(folder_make(folder, 0755), 0);
	assert_int_equal(text ? file_replace(full, text, 0644) : remove(full), 0);
}

static int make_healthy_tree(void **state)
{
	(void)state;
	snprintf(root, sizeof(root), "/tmp/cgfence-test-XXXXXX");
	assert_non_null(mkdtemp(root));
	put("/proc/sys/kernel/osrelease", "6.1.0-9-amd64\n");
	put("/proc/cmdline", "ro quiet\n");
	put("/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
	put("/proc/self/uid_map", "         0          0 4294967295\n");
	put("/sys/kernel/btf/vmlinux", "");
	put("/sys/kernel/security/lsm", "lockdown,capability,bpf");
	put("/sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int remove_tree(void **state)
{
	(void)state;
	return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void assert_says(const char *words)
{
	if (!strstr(error.text, words))
		fail_msg("no \"%s\" in: %s", words, error.text);
}

static void assert_fails_with(const char *words)
{
	AUTO_FINDINGS struct findings findings = { 0 };

	host_examine(root, &findings);
	assert_int_equal(findings_first_failure(&findings, &error), -EOPNOTSUPP);
	assert_says(words);
}

static void assert_passes(size_t unknowns)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	size_t seen = 0;

	host_examine(root, &findings);
	assert_int_equal(findings_first_failure(&findings, &error), 0);
	FOR_EACH(finding, &findings)
		seen += finding->state == FINDING_UNKNOWN;
	assert_int_equal(seen, unknowns);
}

static void test_versions(void **state)
{
	(void)state;
	assert_passes(0);
	put("/proc/sys/kernel/osrelease", "7.0.1\n");
	assert_passes(0);
	put("/proc/sys/kernel/osrelease", "6.0.19\n");
	assert_fails_with("Linux 6.0.19 is too old. Boot Linux 6.1 or newer.");
	put("/proc/sys/kernel/osrelease", "5.15.0\n");
	assert_fails_with("too old");
	put("/proc/sys/kernel/osrelease", NULL);
	assert_passes(1);
}

static void test_arm64_needs_trampolines(void **state)
{
	(void)state;
	put("/proc/sys/kernel/arch", "aarch64\n");
	assert_fails_with("on arm64 it lacks the BPF trampolines that hooks need. Boot Linux 6.4");
	put("/proc/sys/kernel/osrelease", "6.4.0\n");
	assert_passes(0);
}

static void test_lost_shortcuts_warn(void **state)
{
	AUTO_FINDINGS struct findings findings = { 0 };

	(void)state;
	host_examine_shortcuts(root, &findings);
	assert_int_equal(findings.count, 0);
	put(LOST_SHORTCUTS_FILE, "");
	host_examine_shortcuts(root, &findings);
	put(LOST_SHORTCUTS_FILE, "One.\nTwo.");
	host_examine_shortcuts(root, &findings);
	assert_int_equal(findings.count, 3);
	assert_int_equal(findings.items[0].state, FINDING_OK);
	assert_int_equal(findings.items[2].state, FINDING_WARNING);
	assert_string_equal(findings.items[2].detail, "Two.");
	assert_int_equal(findings_first_failure(&findings, &error), 0);
}

static void test_no_btf(void **state)
{
	(void)state;
	put("/sys/kernel/btf/vmlinux", NULL);
	assert_fails_with("CONFIG_DEBUG_INFO_BTF=y");
}

static void test_no_cgroup2(void **state)
{
	(void)state;
	put("/proc/self/mountinfo", "1 0 0:2 / /a\\040-\\040cgroup2\\040b rw - tmpfs cgroup2 rw\n");
	assert_fails_with("mount -t cgroup2 cgroup2 /sys/fs/cgroup");
	put("/proc/self/mountinfo", "1 0 0:2 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n");
	assert_fails_with("systemd.unified_cgroup_hierarchy=1");
	put("/proc/self/mountinfo", NULL);
	assert_passes(1);
}

static void test_boot_line_keeps_present_lsms(void **state)
{
	(void)state;
	put("/sys/kernel/security/lsm", "lockdown,capability,yama,notbpf,apparmor");
	assert_fails_with("Run `sudo cgfence setup`");
	assert_says(" lsm=lockdown,capability,yama,notbpf,apparmor,bpf ");
}

static void test_without_securityfs(void **state)
{
	(void)state;
	put("/sys/kernel/security/lsm", NULL);
	assert_passes(2);
	put("/boot/config-6.1.0-9-amd64",
	    "CONFIG_LSM_MMAP_MIN_ADDR=1\nCONFIG_BPF_LSM=y\nCONFIG_LSM=\"yama,apparmor\"\n");
	assert_fails_with("lsm=yama,apparmor,bpf ");
	put("/proc/cmdline", "lsm=yama lsm=bpf,yama -- lsm=init\n");
	assert_passes(0);
	put("/proc/cmdline", "lsm=bpf xlsm=bpf lsm=\"landlock\"\n");
	assert_fails_with("lsm=landlock,bpf ");
}

static void test_built_without_bpf_lsm(void **state)
{
	AUTO_FREE char *path = xasprintf("%s/proc/config.gz", root);
	gzFile file = gzopen(path, "w");

	(void)state;
	gzputs(file, "# CONFIG_BPF_LSM is not set\nCONFIG_LSM=\"yama,bpf\"\n");
	gzclose(file);
	assert_passes(0); /* the active list outranks a configuration */
	put("/sys/kernel/security/lsm", "capability,yama");
	assert_fails_with("CONFIG_BPF_LSM=y");
}

static const char *own_status = "CapEff:\t000001ffffffffff\nSeccomp:\t0\n";

static void assert_refusal(int code, const char *words)
{
	host_explain_load_failure(root, own_status, code, NULL, &error);
	assert_says(words);
}

static void test_refusals(void **state)
{
	(void)state;
	assert_refusal(-EPERM, "(Operation not permitted). It refuses them even to root");
	assert_refusal(-ENOSYS, "CONFIG_BPF_SYSCALL");
	assert_refusal(-ENOMEM, "memory");
	assert_refusal(-524, "(Operation not supported). It cannot attach");
	assert_refusal(-ESRCH, "install a newer cgfence");
	host_explain_load_failure(root, own_status, -EACCES, "/var/log/x", &error);
	assert_says("report the verifier's log, /var/log/x");
	assert_null(strstr(error.text, ". "));
	host_explain_load_failure(root, own_status, -ENOMEM, "/var/log/x", &error);
	assert_says("memory limit. The loader's log is in /var/log/x");
	own_status = "CapEff:\t000001ffffffffff\nSeccomp:\t2\n";
	assert_refusal(-EPERM, "seccomp");
	put("/proc/self/uid_map", "0 100000 65536\n");
	assert_refusal(-EPERM, "user namespace");
	own_status = "CapEff:\t0000000000000000\n";
	assert_refusal(-EPERM, "as root");
	put("/sys/kernel/security/lockdown", "none integrity [confidentiality]\n");
	assert_refusal(-EINVAL, "lockdown=integrity");
}

#define TREE_TEST(test) cmocka_unit_test_setup_teardown(test, make_healthy_tree, remove_tree)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TREE_TEST(test_versions),
		TREE_TEST(test_no_btf),
		TREE_TEST(test_no_cgroup2),
		TREE_TEST(test_boot_line_keeps_present_lsms),
		TREE_TEST(test_without_securityfs),
		TREE_TEST(test_built_without_bpf_lsm),
		TREE_TEST(test_refusals),
		TREE_TEST(test_arm64_needs_trampolines),
		TREE_TEST(test_lost_shortcuts_warn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
