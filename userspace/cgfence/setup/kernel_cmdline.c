/*
 * /etc/kernel/cmdline, from which kernel-install makes entries and unified kernel images. The
 * entries that exist are edited in place, so no kernel or initramfs is written again for them.
 */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/setup/parts.h"
#include "cgfence/setup/system_tool.h"
#include "host/facts.h"

#define CMDLINE_PATH "/etc/kernel/cmdline"

/* The partition may hold other systems' entries too. */
static bool is_own_entry(const char *root, const char *path)
{
	AUTO_FREE char *text = host_read("", path);
	AUTO_FREE char *machine = host_read(root, "/etc/machine-id");
	AUTO_FREE char *its_root = cmdline_get(text ?: "", CMDLINE_ENTRY, "root");
	AUTO_FREE char *booted_root = host_boot_option(root, "root");

	if (!text || !strstr(text, "options"))
		return false;
	return (its_root && text_equal(its_root, booted_root)) ||
	       (machine && *machine && (strstr(path, machine) || strstr(text, machine)));
}

static void find_entries(const char *root, struct strlist *ret)
{
	AUTO_FREE char *pattern = xasprintf("%s" BOOT_FOLDERS "/loader/entries/*.conf", root);
	AUTO_STRLIST struct strlist paths = { 0 };

	paths_matching(pattern, &paths);
	FOR_EACH(path, &paths)
		if (is_own_entry(root, *path))
			strlist_add(ret, *path);
}

static bool is_present(const char *root)
{
	AUTO_STRLIST struct strlist entries = { 0 };

	find_entries(root, &entries);
	return entries.count || host_has(root, CMDLINE_PATH) || uki_any(root);
}

/* What kernel-install uses while the file is missing. */
static char *implied_text(const char *root)
{
	static const char *const added_by_loader[] = { "BOOT_IMAGE", "initrd" };
	AUTO_FREE char *line =
		host_read(root, "/usr/lib/kernel/cmdline") ?: host_read(root, "/proc/cmdline");

	if (!line)
		return xstrdup("");
	for (size_t i = 0; i < COUNT_OF(added_by_loader); i++)
		for (char *value; (value = cmdline_get(line, CMDLINE_FILE, added_by_loader[i]));) {
			char *shorter = cmdline_set(line, CMDLINE_FILE, added_by_loader[i], NULL);

			free(value);
			free(line);
			line = shorter;
		}
	return xasprintf("%s\n", line);
}

static int edited(struct setup *setup, const char *path, const char *text,
		  enum cmdline_syntax syntax, char **ret, struct error *error)
{
	AUTO_FREE char *list = NULL;
	const int result = setup_record_next_value(setup, path, text, syntax, &list, error);

	if (result == 0)
		*ret = cmdline_set(text, syntax, "lsm", list);
	return result;
}

static int plan_missing_file(struct setup *setup, const char *path, struct error *error)
{
	AUTO_FREE char *implied = implied_text(setup->root);
	AUTO_FREE char *after = NULL;
	const int result = edited(setup, path, implied, CMDLINE_FILE, &after, error);

	if (result < 0 || text_equal(implied, after))
		return result;
	json_object_set_new(setup->record, "made_cmdline", json_from_bytes(after));
	plan_change_file(&setup->boot, path, NULL, after);
	return 0;
}

static int plan_file(struct setup *setup, const char *path, enum cmdline_syntax syntax,
		     struct error *error)
{
	AUTO_FREE char *made = json_to_bytes(json_object_get(setup->record, "made_cmdline"));
	AUTO_FREE char *before = NULL;
	AUTO_FREE char *after = NULL;
	int result = plan_read_file(path, &before, error);

	if (result < 0 || (!before && setup->undo))
		return result;
	if (!before)
		return plan_missing_file(setup, path, error);
	/* Without the file, a rebuilt image would get the running command line, and so bpf. */
	if (!setup->undo || !text_equal(before, made) || uki_any(setup->root))
		result = edited(setup, path, before, syntax, &after, error);
	if (result == 0)
		plan_change_file(&setup->boot, path, before, after);
	return result;
}

static bool needs_rebuild(const struct setup *setup, bool has_entries, bool file_changes)
{
	if (!uki_any(setup->root))
		return !has_entries && file_changes;
	if (setup->undo)
		return json_object_get(setup->record, "loader") != NULL;
	/* Beside entries of this system's, the images may well be another's. */
	return file_changes ||
	       (!has_entries && setup->list && !uki_any_has(setup->root, setup->list));
}

static int plan(struct setup *setup, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" CMDLINE_PATH, setup->root);
	AUTO_STRLIST struct strlist entries = { 0 };
	int result = plan_file(setup, path, CMDLINE_FILE, error);
	const bool file_changes = setup->boot.files.count;

	find_entries(setup->root, &entries);
	FOR_EACH(entry, &entries)
		result = result ?: plan_file(setup, *entry, CMDLINE_ENTRY, error);
	if (result == 0 && needs_rebuild(setup, entries.count, file_changes))
		uki_plan_rebuild(setup);
	return result;
}

static int verify(const struct setup *setup, const struct backup *backup, struct error *error)
{
	AUTO_STRLIST struct strlist entries = { 0 };

	find_entries(setup->root, &entries);
	if (!entries.count && uki_any(setup->root) && !uki_any_has(setup->root, setup->list))
		return fail(error, -EINVAL,
			    "the kernel images do not take their command line from " CMDLINE_PATH
			    ". Add lsm=%s where they do, and build them again",
			    setup->list);
	return uki_check_signatures(backup, error);
}

const struct loader kernel_cmdline_loader = { "kernel-cmdline", is_present, plan, verify };
