/* Machines made of files in a scratch root, whose tools are small scripts. */
#include "cgfence/setup/setup.h"

#include <sys/stat.h>

#include "host/facts.h"
#include "support/scene.h"

#include "support/testing.h"

#define UBUNTU "landlock,lockdown,yama,integrity,apparmor"
#define DROP_IN "etc/default/grub.d/zz-cgfence.cfg"
#define MENU "boot/grub/grub.cfg"
#define CMDLINE "etc/kernel/cmdline"
#define ENTRY "efi/loader/entries/own.conf"
#define IMAGE "efi/EFI/Linux/own.efi"

static struct {
	size_t changes;
	bool needs_reboot;
	char steps[2048];
} last;

static void tool(const char *path, const char *body)
{
	AUTO_FREE char *script = xasprintf("#!/bin/sh -e\ncd %s\n%s\n", scene.home, body);

	scene_file(path, script);
	assert_int_equal(chmod(scene_path(path), 0755), 0);
}

static char *content(const char *path)
{
	return host_read("", scene_path(path));
}

#define assert_holds(path, part)                                                                   \
	do {                                                                                       \
		AUTO_FREE char *content_ = content(path);                                          \
		assert_contains(content_ ?: "(missing)", part);                                    \
	} while (0)
#define assert_missing(path) assert_false(host_has("", scene_path(path)))

static void boot(const char *line, const char *active)
{
	static int boots;
	AUTO_FREE char *id = xasprintf("%d\n", ++boots);

	scene_file("proc/cmdline", line);
	scene_file("proc/sys/kernel/random/boot_id", id);
	scene_file("sys/kernel/security/lsm", active);
}

static void ubuntu_kernel(void)
{
	scene_file("proc/sys/kernel/osrelease", "6.8.0\n");
	scene_file("proc/config.gz", "CONFIG_BPF_LSM=y\nCONFIG_LSM=\"" UBUNTU "\"\n");
	scene_file("sys/kernel/btf/vmlinux", "");
	boot("BOOT_IMAGE=/vmlinuz root=/dev/a ro\n", "lockdown,capability,landlock,yama,apparmor");
}

static void with_grub(const char *settings)
{
	ubuntu_kernel();
	scene_file("etc/default/grub", settings);
	scene_file(MENU, "linux /vmlinuz old\n");
	tool("usr/sbin/update-grub",
	     "for f in etc/default/grub etc/default/grub.d/*.cfg; do [ ! -e $f ] || . ./$f; done\n"
	     "echo linux /vmlinuz $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT >" MENU);
}

static int attempt(bool undo)
{
	AUTO_SETUP struct setup setup = { .root = scene.home, .undo = undo };
	const int result = setup_plan(&setup, &scene.error) ?: setup_apply(&setup, &scene.error);
	AUTO_FREE char *steps = strlist_join(&setup.manual_steps, "\n");

	last.changes =
		setup.boot.files.count + setup.boot.commands.count + setup.service.commands.count;
	last.needs_reboot = setup.needs_reboot;
	snprintf(last.steps, sizeof(last.steps), "%s", steps);
	return result;
}

/* Each is done twice, and the second time must find nothing to do. */
static void succeed(bool undo)
{
	for (int round = 0; round < 2; round++)
		if (attempt(undo) < 0)
			fail_msg("%s", scene.error.text);
	assert_int_equal(last.changes, 0);
}

#define set_up() succeed(false)
#define undo() succeed(true)
#define assert_fails(part)                                                                         \
	do {                                                                                       \
		assert_true(attempt(false) < 0);                                                   \
		assert_contains(scene.error.text, part);                                           \
	} while (0)

TEST(grub_s_settings_are_read_as_the_shell_does)
{
	static const char *const cases[][2] = {
		{ "", "lsm=" UBUNTU ",bpf" },
		{ "# GRUB_CMDLINE_LINUX=lsm=x\nGRUB_CMDLINE_LINUX='a -- b' # c",
		  "lsm=" UBUNTU ",bpf a -- b" },
		{ "A=yama\nexport GRUB_CMDLINE_LINUX=\"x \\\nlsm=$A y\"", "x lsm=yama,bpf y" },
		{ "GRUB_CMDLINE_LINUX=lsm=bpf,a\nGRUB_CMDLINE_LINUX_DEFAULT='lsm=\"b,c\"'",
		  "lsm=bpf,a lsm=\"b,c,bpf\"" },
		{ "GRUB_CMDLINE_LINUX=\"lsm=yama\"\r\n", "lsm=yama,bpf\r" },
		{ "GRUB_CMDLINE_LINUX=security=selinux",
		  "lsm=landlock,lockdown,yama,integrity,selinux,bpf security=selinux" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		with_grub(cases[i][0]);
		set_up();
		assert_true(last.needs_reboot);
		AUTO_FREE char *expected = xasprintf("linux /vmlinuz %s", cases[i][1]);
		assert_text(content(MENU), expected);
		undo();
		assert_missing("etc/default/grub.d");
		assert_missing("var/lib/cgfence/setup.json");
	}
}

TEST(the_drop_in_comes_last_and_later_edits_count)
{
	with_grub("");
	scene_file("etc/default/grub.d/zzz.cfg", "GRUB_CMDLINE_LINUX=console\n");
	set_up();
	assert_holds(MENU, "lsm=" UBUNTU ",bpf console");
	scene_file("etc/default/grub", "GRUB_CMDLINE_LINUX_DEFAULT=lsm=yama\n");
	scene_shell("$HOME/usr/sbin/update-grub");
	assert_text(content(MENU), "linux /vmlinuz console lsm=yama,bpf");
	undo();
	assert_text(content(MENU), "linux /vmlinuz console lsm=yama");
}

TEST(an_edited_drop_in_is_not_lost)
{
	with_grub("");
	set_up();
	scene_shell("echo GRUB_TIMEOUT=9 >>$HOME/" DROP_IN);
	undo();
	assert_missing(DROP_IN);
	assert_holds(DROP_IN ".saved", "GRUB_TIMEOUT=9");
}

TEST(a_failure_puts_everything_back)
{
	with_grub("");
	tool("usr/sbin/update-grub", ": >" MENU "; echo disk full >&2; exit 1");
	assert_fails("update-grub failed: disk full. The boot files are as they were");
	tool("usr/sbin/update-grub", "echo linux /vmlinuz custom >" MENU);
	assert_fails("sets the command line by itself");
	assert_text(content(MENU), "linux /vmlinuz old");
	assert_missing("etc/default/grub.d");
	assert_missing("var/lib/cgfence/setup.json");
	scene_file("etc/default/grub", "A=1\r\n\r\nB=2\r\n");
	assert_fails("Windows line ends");
	scene_file("etc/default/grub", "A=\"1\n");
	assert_fails("GRUB's settings have an error");
}

TEST(the_next_boot_counts_and_not_only_this_one)
{
	with_grub("");
	set_up();
	boot("BOOT_IMAGE=/vmlinuz lsm=" UBUNTU ",bpf", "capability,landlock,yama,apparmor,bpf");
	set_up();
	assert_false(last.needs_reboot);
	undo();
	set_up();
	assert_text(content(MENU), "linux /vmlinuz lsm=" UBUNTU ",bpf");
	boot("ro", "capability,landlock,yama,apparmor");
	assert_fails("took its command line from elsewhere");
}

TEST(a_kernel_that_has_it_on_is_left_alone_and_the_daemon_started)
{
	with_grub("");
	boot("ro", "capability,bpf");
	scene_file("run/systemd/system/present", "");
	scene_file("is-enabled", "disabled\n");
	scene_file("is-active", "inactive\n");
	tool("usr/bin/systemctl", "case $1 in is-*) cat $1;; start) echo active >is-active;;\n"
				  "*) echo $1d >is-enabled;; esac");
	set_up();
	assert_false(last.needs_reboot);
	assert_missing(DROP_IN);
	assert_text(content("is-active"), "active");
	assert_text(content("is-enabled"), "enabled");
	undo();
	assert_text(content("is-enabled"), "disabled");
	scene_file("is-enabled", "enabled\n");
	set_up();
	undo();
	assert_text(content("is-enabled"), "enabled");
}

TEST(a_kernel_that_cannot_do_it_is_refused)
{
	with_grub("");
	scene_file("proc/config.gz", "# CONFIG_BPF_LSM is not set\n");
	assert_fails("CONFIG_BPF_LSM=y");
	ubuntu_kernel();
	scene_file("proc/sys/kernel/osrelease", "5.15.0\n");
	assert_fails("too old");
	assert_missing(DROP_IN);
}

TEST(other_machines_are_told_what_to_do)
{
	ubuntu_kernel();
	set_up();
	assert_contains(last.steps, "Add lsm=" UBUNTU ",bpf to the kernel's command line");
	with_grub("");
	scene_file("etc/NIXOS", "");
	set_up();
	assert_contains(last.steps, "boot.kernelParams");
	scene_file("proc/sys/kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2\n");
	scene_shell("rm $HOME/sys/kernel/security/lsm");
	set_up();
	assert_contains(last.steps, "\n[wsl2]\nkernelCommandLine = lsm=" UBUNTU ",bpf\n");
	assert_missing(DROP_IN);
}

TEST(without_a_configuration_the_active_list_serves)
{
	with_grub("");
	scene_shell("rm $HOME/proc/config.gz");
	set_up();
	assert_holds(MENU, "lsm=lockdown,capability,landlock,yama,apparmor,integrity,bpf");
}

TEST(entries_are_edited_in_place)
{
	with_grub("");
	boot("initrd=\\i root=/dev/a ro", "capability,landlock,yama,apparmor");
	scene_file(CMDLINE, "# mine\nroot=/dev/a ro\n");
	scene_file(ENTRY, "options root=/dev/a lsm=yama ro\n");
	scene_file("efi/loader/entries/other.conf", "options root=/dev/b\n");
	set_up();
	assert_missing(DROP_IN);
	assert_text(content(CMDLINE), "# mine\nroot=/dev/a ro lsm=" UBUNTU ",bpf");
	assert_text(content(ENTRY), "options root=/dev/a lsm=yama,bpf ro");
	assert_text(content("efi/loader/entries/other.conf"), "options root=/dev/b");

	scene_file("efi/loader/entries/new.conf", "options root=/dev/a lsm=" UBUNTU ",bpf\n");
	scene_file(CMDLINE, "root=/dev/a ro lsm=" UBUNTU ",bpf splash\n");
	scene_file(ENTRY, "options root=/dev/a lsm=yama,bpf,tomoyo ro\n");
	set_up();
	undo();
	assert_text(content(CMDLINE), "root=/dev/a ro splash");
	assert_text(content(ENTRY), "options root=/dev/a lsm=yama,tomoyo ro");
	assert_text(content("efi/loader/entries/new.conf"), "options root=/dev/a");
}

TEST(a_missing_cmdline_is_made_and_removed_again)
{
	ubuntu_kernel();
	boot("initrd=\\a initrd=\\b root=/dev/a ro\n", "capability,landlock,yama,apparmor");
	scene_file(ENTRY, "options root=/dev/a ro\n");
	set_up();
	assert_text(content(CMDLINE), "root=/dev/a ro lsm=" UBUNTU ",bpf");
	undo();
	assert_missing(CMDLINE);
	scene_file(CMDLINE, "root=\"/dev/a ro\n");
	assert_fails("never closed");
}

TEST(images_are_built_again_and_must_stay_signed)
{
	ubuntu_kernel();
	scene_file(CMDLINE, "ro\n");
	scene_file(IMAGE, "ro\n");
	scene_file("lib/modules/6.8.0/vmlinuz", "");
	tool("usr/bin/kernel-install", "[ $1-$2 = add-6.8.0 ]; cp " CMDLINE " " IMAGE);
	set_up();
	assert_text(content(IMAGE), "ro lsm=" UBUNTU ",bpf");
	undo();
	assert_text(content(IMAGE), "ro");
	scene_shell("(printf MZ; head -c 170 /dev/zero; printf sign) >$HOME/" IMAGE);
	assert_fails("unsigned");
	assert_holds(IMAGE, "MZ");
	assert_text(content(CMDLINE), "ro");
}

TEST(grubby_s_entries_keep_their_own_lists)
{
	ubuntu_kernel();
	scene_file("boot/loader/entries/a.conf", "ro\n");
	scene_file("boot/loader/entries/b.conf", "ro lsm=yama\n");
	tool("usr/sbin/grubby",
	     "cd boot/loader/entries\n"
	     "case ${1#*=} in ALL) set=*.conf;; DEFAULT) set=a.conf;; *) set=${1#*=};; esac\n"
	     "for f in $set; do case $1$2 in\n"
	     "--info*) printf 'index=0\\nkernel=\"%s\"\\nargs=\"%s\"\\n' $f \"$(cat $f)\";;\n"
	     "*--remove-args=lsm) sed -i 's/ lsm=[^ ]*//' $f;;\n"
	     "*) sed -i \"s/ lsm=[^ ]*//; s/$/ ${2#--args=}/\" $f;;\n"
	     "esac; done");
	set_up();
	assert_text(content("boot/loader/entries/a.conf"), "ro lsm=" UBUNTU ",bpf");
	assert_text(content("boot/loader/entries/b.conf"), "ro lsm=yama,bpf");
	undo();
	assert_text(content("boot/loader/entries/a.conf"), "ro");
	assert_text(content("boot/loader/entries/b.conf"), "ro lsm=yama");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(grub_s_settings_are_read_as_the_shell_does),
		SCENE_TEST(the_drop_in_comes_last_and_later_edits_count),
		SCENE_TEST(an_edited_drop_in_is_not_lost),
		SCENE_TEST(a_failure_puts_everything_back),
		SCENE_TEST(the_next_boot_counts_and_not_only_this_one),
		SCENE_TEST(a_kernel_that_has_it_on_is_left_alone_and_the_daemon_started),
		SCENE_TEST(a_kernel_that_cannot_do_it_is_refused),
		SCENE_TEST(other_machines_are_told_what_to_do),
		SCENE_TEST(without_a_configuration_the_active_list_serves),
		SCENE_TEST(entries_are_edited_in_place),
		SCENE_TEST(a_missing_cmdline_is_made_and_removed_again),
		SCENE_TEST(images_are_built_again_and_must_stay_signed),
		SCENE_TEST(grubby_s_entries_keep_their_own_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
