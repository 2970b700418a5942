#include "cgfence/setup/setup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/setup/parts.h"
#include "host/diagnose.h"
#include "host/facts.h"

#define LOADER_VARIABLE(name)                                                                      \
	"/sys/firmware/efi/efivars/" name "-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
#define VARIABLE_BYTES 4096

static const struct loader *const loaders[] = { &grubby_loader, &grub_loader,
						&kernel_cmdline_loader };

static int check_kernel(const char *root, struct error *error)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	AUTO_FREE char *booted = host_boot_option(root, "lsm");

	host_examine(root, &findings);
	FOR_EACH(finding, &findings)
		if (text_equal(finding->check, "lsm-list"))
			finding->state = FINDING_OK;
	if (findings_first_failure(&findings, error) < 0)
		return -EOPNOTSUPP;
	if (lsm_has_bpf(booted) && !lsm_bpf_is_active(root))
		return fail(error, -EOPNOTSUPP,
			    "The kernel was booted with bpf in lsm=, and did not turn it on. Boot "
			    "a kernel built with CONFIG_BPF_LSM=y.");
	return 0;
}

static bool systemd_booted_it(const char *root)
{
	static const char name[] = "s\0y\0s\0t\0e\0m\0d\0-\0b\0o\0o\0t";
	AUTO_FREE char *path = xasprintf("%s" LOADER_VARIABLE("LoaderInfo"), root);
	AUTO_BUFFER struct buffer value = { 0 };

	return host_has(root, LOADER_VARIABLE("StubInfo")) ||
	       (file_read(AT_FDCWD, path, VARIABLE_BYTES, &value) == 0 &&
		memmem(value.data, value.length, name, sizeof(name)));
}

/* A machine that has changed its boot loader often still has the old one's files. */
static const struct loader *find_loader(const char *root)
{
	AUTO_FREE char *set_by_grub = host_boot_option(root, "BOOT_IMAGE");

	if (machine_is_wsl(root) || machine_has_own_tool(root))
		return NULL;
	if (systemd_booted_it(root))
		return kernel_cmdline_loader.is_present(root) ? &kernel_cmdline_loader : NULL;
	if (!set_by_grub && !grubby_loader.is_present(root) &&
	    host_has(root, "/etc/kernel/cmdline"))
		return &kernel_cmdline_loader;
	for (size_t i = 0; i < COUNT_OF(loaders); i++)
		if (loaders[i]->is_present(root))
			return loaders[i];
	return NULL;
}

static const struct loader *recorded_loader(const struct setup *setup)
{
	for (size_t i = 0; i < COUNT_OF(loaders); i++)
		if (text_equal(loaders[i]->name, json_get_text(setup->record, "loader")) &&
		    loaders[i]->is_present(setup->root))
			return loaders[i];
	return NULL;
}

static char *boot_id(const char *root)
{
	return host_read(root, "/proc/sys/kernel/random/boot_id") ?: xstrdup("");
}

/* Asking for one more reboot would not help. */
static int check_last_try(const struct setup *setup, struct error *error)
{
	AUTO_FREE char *now = boot_id(setup->root);
	const char *then = json_get_text(setup->record, "boot_id");

	if (!setup->needs_reboot || !plan_is_empty(&setup->boot) || !then || text_equal(now, then))
		return 0;
	return fail(error, -EOPNOTSUPP,
		    "The boot files have had lsm=%s since before this boot, yet the kernel did not "
		    "get it. This boot took its command line from elsewhere, such as another "
		    "system's menu or a virtual machine's host: add it there.",
		    setup->list ?: "");
}

static void note_measured_boot(struct setup *setup)
{
	AUTO_FREE char *disks = host_read(setup->root, "/etc/crypttab");

	if (disks && strstr(disks, "tpm2") && !plan_is_empty(&setup->boot))
		strlist_add(&setup->notes,
			    "A disk is unlocked by the TPM. If that depends on the command line, "
			    "the next boot asks for its passphrase or recovery key.");
}

static int plan_by_hand(struct setup *setup, struct error *error)
{
	if (!setup->needs_reboot)
		return 0;
	setup->list = lsm_wanted(setup->root, "", CMDLINE_PLAIN);
	if (!setup->list)
		return fail(error, -ENODATA, UNKNOWN_LSMS);
	setup_advise(setup);
	return 0;
}

static int plan_setup(struct setup *setup, struct error *error)
{
	const int result = check_kernel(setup->root, error);
	AUTO_FREE char *booted = host_boot_option(setup->root, "lsm");

	if (result < 0)
		return result;
	setup->needs_reboot = !lsm_bpf_is_active(setup->root);
	/* This kernel has it on by default. */
	if (!setup->needs_reboot && !booted)
		return 0;
	setup->loader = find_loader(setup->root);
	if (!setup->loader)
		return plan_by_hand(setup, error);
	return setup->loader->plan(setup, error) ?: check_last_try(setup, error);
}

static int plan_undo(struct setup *setup, struct error *error)
{
	setup->loader = recorded_loader(setup);
	/* A drop-in is known by its name, even once the record has been purged. */
	if (!setup->loader && grub_loader.is_present(setup->root))
		setup->loader = &grub_loader;
	if (machine_is_wsl(setup->root))
		strlist_add(&setup->notes, "Under WSL2, take lsm= out of kernelCommandLine in "
					   "%UserProfile%\\.wslconfig yourself.");
	const int result = setup->loader ? setup->loader->plan(setup, error) : 0;
	setup->needs_reboot = !plan_is_empty(&setup->boot) && lsm_bpf_is_active(setup->root);
	return result;
}

int setup_plan(struct setup *setup, struct error *error)
{
	int result = setup_record_read(setup, error);

	if (result == 0)
		result = setup->undo ? plan_undo(setup, error) : plan_setup(setup, error);
	if (result < 0)
		return result;
	note_measured_boot(setup);
	setup_plan_service(setup);
	return 0;
}

static int change_boot_files(const struct setup *setup, struct error *error)
{
	AUTO(backup_done) struct backup backup = { 0 };
	int result = plan_carry_out(&setup->boot, &backup, error);

	if (result == 0 && setup->undo)
		result = uki_check_signatures(&backup, error);
	else if (result == 0)
		result = setup->loader->verify(setup, &backup, error);
	if (result < 0)
		plan_roll_back(&setup->boot, &backup, error);
	return result;
}

static void remove_made_folder(const struct setup *setup)
{
	const char *folder = json_get_text(setup->record, "made_folder");
	AUTO_FREE char *path = folder ? xasprintf("%s%s", setup->root, folder) : NULL;

	if (path)
		rmdir(path);
}

/* The record comes first, so that --undo also works after a power cut half way. */
static int record_and_change(struct setup *setup, struct error *error)
{
	AUTO_SETUP struct setup earlier = { .root = setup->root };
	AUTO_FREE char *now = boot_id(setup->root);
	struct error ignored;
	int result = setup_record_read(&earlier, error);

	json_object_set_new(setup->record, "loader", json_string(setup->loader->name));
	json_object_set_new(setup->record, "boot_id", json_from_bytes(now));
	result = result ?: setup_record_write(setup, error) ?: change_boot_files(setup, error);
	if (result == 0)
		return 0;
	remove_made_folder(setup);
	if (json_object_get(earlier.record, "loader") || json_object_get(earlier.record, "enabled"))
		setup_record_write(&earlier, &ignored);
	else
		setup_record_remove(setup);
	return result;
}

int setup_apply(struct setup *setup, struct error *error)
{
	AUTO(backup_done) struct backup unused = { 0 };
	int result = 0;

	if (!plan_is_empty(&setup->boot))
		result = setup->undo ? change_boot_files(setup, error)
				     : record_and_change(setup, error);
	else if (!setup->undo && !plan_is_empty(&setup->service))
		result = setup_record_write(setup, error);
	result = result ?: plan_carry_out(&setup->service, &unused, error);
	if (result == 0 && setup->undo) {
		remove_made_folder(setup);
		setup_record_remove(setup);
	}
	return result;
}

void setup_done(struct setup *setup)
{
	json_decref(setup->record);
	plan_done(&setup->boot);
	plan_done(&setup->service);
	free(setup->list);
	strlist_done(&setup->notes);
	strlist_done(&setup->manual_steps);
}
