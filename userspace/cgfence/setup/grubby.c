/* grubby, as on Fedora and RHEL. It also updates what later kernels inherit. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/setup/parts.h"
#include "cgfence/setup/system_tool.h"

#define GRUBBY_FILES                                                                               \
	"{/boot/loader/entries/*.conf,/boot/grub2/grubenv,/etc/default/grub,/etc/kernel/cmdline}"

struct entries {
	struct strlist kernels, lines;
};

static void entries_done(struct entries *entries)
{
	strlist_done(&entries->kernels);
	strlist_done(&entries->lines);
}

static bool is_present(const char *root)
{
	AUTO_FREE char *program = system_tool_find(root, "grubby");

	return program != NULL;
}

static char *unquoted(const char *value)
{
	const size_t length = strlen(value);

	if (length >= 2 && value[0] == '"' && value[length - 1] == '"')
		return xstrndup(value + 1, length - 2);
	return xstrdup(value);
}

/* Appends the entries that `which` names: ALL or DEFAULT. */
static int list_entries(const char *root, const char *which, struct entries *ret,
			struct error *error)
{
	AUTO_FREE char *program = system_tool_find(root, "grubby");
	AUTO_FREE char *option = xasprintf("--info=%s", which);
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_FREE char *kernel = NULL;
	const int result = system_tool_run((char *[]){ program, option, NULL }, &output, error);

	for (char *rest = output.data, *line; (line = strsep(&rest, "\n"));) {
		if (text_after(line, "kernel=")) {
			free(kernel);
			kernel = unquoted(text_after(line, "kernel="));
		} else if (kernel && text_after(line, "args=")) {
			strlist_adopt(&ret->kernels, TAKE(kernel));
			strlist_adopt(&ret->lines, unquoted(text_after(line, "args=")));
		}
	}
	return result;
}

static void plan_update(struct setup *setup, const char *kernel, const char *list)
{
	AUTO_FREE char *program = system_tool_find(setup->root, "grubby");
	AUTO_FREE char *which = xasprintf("--update-kernel=%s", kernel);
	AUTO_FREE char *change =
		list ? xasprintf("--args=lsm=%s", list) : xstrdup("--remove-args=lsm");

	plan_add_command(&setup->boot, (const char *[]){ program, which, change, NULL });
}

/* The default entry sets the value for all, and then those that differ get their own again. */
static int plan(struct setup *setup, struct error *error)
{
	AUTO(entries_done) struct entries entries = { 0 };
	AUTO_STRLIST struct strlist lists = { 0 };
	bool changes = false;
	int result = list_entries(setup->root, "DEFAULT", &entries, error)
			     ?: list_entries(setup->root, "ALL", &entries, error);

	if (result == 0 && !entries.lines.count)
		return fail(error, -ENOENT, "`grubby --info=ALL` lists no kernel");
	for (size_t i = 0; result == 0 && i < entries.lines.count; i++) {
		AUTO_FREE char *now = cmdline_get(entries.lines.items[i], CMDLINE_PLAIN, "lsm");
		char **next = ARRAY_ADD(&lists);

		result =
			setup_record_next_value(setup, entries.kernels.items[i],
						entries.lines.items[i], CMDLINE_PLAIN, next, error);
		changes |= !text_equal(now, *next);
	}
	if (result < 0 || !changes)
		return result;
	plan_update(setup, "ALL", lists.items[0]);
	for (size_t i = 1; i < lists.count; i++)
		if (!text_equal(lists.items[i], lists.items[0]))
			plan_update(setup, entries.kernels.items[i], lists.items[i]);
	strlist_adopt(&setup->boot.outputs, xasprintf("%s" GRUBBY_FILES, setup->root));
	return 0;
}

static int verify(const struct setup *setup, UNUSED const struct backup *backup,
		  struct error *error)
{
	AUTO(entries_done) struct entries entries = { 0 };
	const int result = list_entries(setup->root, "ALL", &entries, error);

	for (size_t i = 0; result == 0 && i < entries.lines.count; i++)
		if (!lsm_line_gives_bpf(setup->root, entries.lines.items[i], CMDLINE_PLAIN))
			return fail(error, -EINVAL, "grubby left bpf out of the entry for %s",
				    entries.kernels.items[i]);
	return result;
}

const struct loader grubby_loader = { "grubby", is_present, plan, verify };
